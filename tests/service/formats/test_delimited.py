import pytest

from tolka.errors import TolkaError
from tolka.formats.delimited import read_table

PAIRS = [("tray", "Ablage"), ("yes, please", "ja, gern")]
ROWS = 'tray,Ablage\n"yes, please","ja, gern"\n'


def pairs(content, source="auto", target="de"):
    content = content.encode() if isinstance(content, str) else content
    return [(pair.source, pair.target) for pair in read_table(content, source, target).pairs]


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        ROWS.encode("utf-8-sig"),
        "tray\tAblage\r\nyes, please\tja, gern\r\n".encode("utf-16"),
        "tray;Ablage\ryes, please;ja, gern",
        "sep=|\ntray|Ablage\nyes, please|ja, gern\n",
        ' tray , Ablage \n\n,\n"yes, please", "ja, gern",,\n\n',
        ',tray,Ablage\n,"yes, please","ja, gern"\n',
        "Our terms\n\n" + ROWS,
        "Our terms,\nExported:,Monday\n,\nEN,DE\n" + ROWS,
        "Terms, by the team\nSource term;Target term\ntray;Ablage\nyes, please;ja, gern\n",
        "English (US),German\n" + ROWS,
        "Englisch,Deutsch\n" + ROWS,
        "Term,Translation\n" + ROWS,
        "msgid,msgstr\n" + ROWS,
        "Source (en_GB),Target (de-DE)\n" + ROWS,
        "de;en\nAblage;tray\nja, gern;yes, please\n",
        "ID;en;Notes (en);de\n1;tray;a noun;Ablage\n2;yes, please;;ja, gern\n",
    ],
)
def test_a_table_as_people_save_it(content):
    assert pairs(content) == PAIRS


@pytest.mark.parametrize(
    "first", [("English", "Englisch"), ("source", "Quelle"), ("May", "Mai"), ("no", "nein")]
)
def test_a_first_row_that_only_looks_like_a_header_is_kept(first):
    assert pairs(",".join(first) + "\n" + ROWS) == [first, *PAIRS]


def test_the_languages_choose_the_columns():
    content = "en,fr,de,de-CH\nstreet,rue,Straße,Strasse\n"
    assert pairs(content, "fr", "de-AT") == [("rue", "Straße")]
    assert pairs(content, "EN", "de-CH") == [("street", "Strasse")]


def test_quotes_are_text_in_a_tsv_that_no_spreadsheet_wrote():
    assert pairs('"Save" key\t"Sichern"-Taste\n') == [('"Save" key', '"Sichern"-Taste')]


def test_a_quotation_over_several_rows_of_a_tsv_does_not_join_them():
    rows = [('"Go on.', "Weiter."), ("Now.", "Jetzt."), ('Bye."', "Tschüs.")]
    assert pairs("\n".join(map("\t".join, rows))) == rows
    assert pairs('"Run:\n\tmake"\t"Los:\n\tmake"\n') == [("Run:\n\tmake", "Los:\n\tmake")]


def test_each_pair_has_its_line_and_may_lack_a_side():
    found = read_table(b'en,de\n"two\nlines",zwei\n\ntray,\n', "en", "de").pairs
    assert [(pair.line, pair.target) for pair in found] == [(2, "zwei"), (5, "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "No row has two columns"),
        ("tray = Ablage\n", "No row has two columns"),
        ("Open\nYes, please\nClose\nSave\n", "Most rows have one column, so line 2"),
        ("Open\nStop; wait\nClose\nSave\n", "Most rows have one column, so line 2"),
        ("tray,Ablage\nyes, please,ja\n", "Line 2 has a third column"),
        ("en,de\nyes, please,ja\n", "Line 2 has more columns than the header"),
        ('tray,Ablage\n"cart,Korb\nbin,Eimer\n', "Line 2 cannot be read"),
        ("en,fr\ntray,bac\n", "no column for German"),
        ("en,fr,de\ntray,bac,Ablage\n", "'en', 'fr'. Give the source language"),
        (b"PK\3\4\0", "workbook"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(content, cause):
    with pytest.raises(TolkaError, match=cause):
        pairs(content)


@pytest.mark.parametrize("header", ["", "Source,Target,Source language,Target language\n"])
def test_each_row_may_name_its_languages(header):
    rows = 'tray,bac,EN,FR\ntray,Ablage,EN,DE\nbac,Fach,FR,DE\n"yes, please","ja, gern",en,de\n'
    assert pairs(header + rows, "en", "de-CH") == PAIRS
    with pytest.raises(TolkaError, match="No row is for en to it"):
        pairs(header + rows, "en", "it")
