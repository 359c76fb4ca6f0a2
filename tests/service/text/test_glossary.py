import pytest

from tolka.errors import TolkaError
from tolka.text.draft import Draft, Term
from tolka.text.glossary import Glossary
from tolka.text.glossary.forms import find_terms
from tolka.text.glossary.places import is_verb
from tolka.text.marking import mark_passage


def terms(text, language="en", **entries):
    glossary = Glossary({term.replace("_", " "): value for term, value in entries.items()})
    marks = mark_passage(Draft(text), 0, glossary, language).marks
    return [(text[m.start : m.end], m.term.translation) for m in marks if m.kind == "term"]


def test_whole_words_only():
    assert terms("A cat, a catalogue, a bobcat and the cat's toy", cat="Katze") == [
        ("cat", "Katze"),
        ("cat", "Katze"),
    ]


def test_the_longest_term_wins_across_any_space_but_not_across_lines():
    assert terms("hard\u00a0disk, hard\ndisk", hard="hart", hard_disk="Platte") == [
        ("hard\u00a0disk", "Platte"),
        ("hard", "hart"),
    ]


def test_case():
    assert terms("Cart, cart, CART", cart="panier") == [
        ("Cart", "Panier"),
        ("cart", "panier"),
        ("CART", "PANIER"),
    ]
    assert terms("an apple from Apple", Apple="Apple") == [("Apple", "Apple")]
    assert terms("Turkey, turkey", Turkey="Türkei", turkey="Pute") == [
        ("Turkey", "Türkei"),
        ("turkey", "Pute"),
    ]


def test_a_term_may_hold_an_identifier_but_is_never_part_of_one():
    text = "The S3 bucket at https://example.org/bucket is {bucket}."
    assert terms(text, S3_bucket="S3-Bucket", bucket="Eimer") == [("S3 bucket", "S3-Bucket")]


def test_a_capital_goes_to_a_first_word_that_has_none():
    assert terms("Phone, Folder", phone="iPhone", folder="kluger Ordner") == [
        ("Phone", "iPhone"),
        ("Folder", "Kluger Ordner"),
    ]


@pytest.mark.parametrize(
    ("language", "term", "written", "is_plural"),
    [
        ("en", "ticket", "tickets", True),
        ("en", "entry", "Entries", True),
        ("en", "pull request", "pull requests", True),
        ("en", "point of sale", "points of sale", True),
        ("fr", "dossier partagé", "dossiers partagés", True),
        ("de", "Vorgang", "Vorgänge", True),
        ("de", "Vorgang", "Vorgangs", False),
        ("ru", "папка", "папке", False),
    ],
)
def test_an_inflected_form_matches(language, term, written, is_plural):
    [mark] = Glossary({term: "x"}).find(written, language)
    assert (mark.term.written, mark.term.is_plural) == (written, is_plural)


def test_a_related_word_is_no_form():
    text = "The updater updated the news on Windows and ate Apples."
    assert terms(text, update="a", new="b", window="c", Apple="Apple") == []


def test_an_entry_for_the_plural_wins():
    assert terms("tickets", ticket="Vorgang", tickets="Fälle") == [("tickets", "Fälle")]


@pytest.mark.parametrize(
    "text",
    [
        "Run the 'update-cache' command.",
        "Run apt update first.",
        'See "git remote update" for more.',
        "Use the update-cache command.",
        "Call it with --update.",
        "Type `update`.",
    ],
)
def test_no_term_is_found_inside_a_command(text):
    assert terms(text, update="Aktualisierung") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Book] a room", True),
        ("Please [book] early.", True),
        ("You cannot [book] here.", True),
        ("Failed to [book] %s", True),
        ("[Book] now", True),
        ("It [books] the room.", True),
        ("[Book]", False),
        ("The [book] is new.", False),
        ("Add it to the [book].", False),
        ("Go to [books]", False),
    ],
)
def test_the_words_around_a_term_show_a_verb(text, expected):
    span = text.index("["), text.index("]") + 1
    assert is_verb(text, span, "books" in text, "en") is expected


@pytest.mark.parametrize(
    ("language", "target", "text", "found"),
    [
        ("de", "Vorgang", "in den Vorgängen", "Vorgängen"),
        ("de", "Paket", "der Paketname", "Paket"),
        ("de", "kluger Ordner", "im klugen Ordner", "klugen Ordner"),
        ("de", "kluger Ordner", "im klugeren Ordner", None),
        ("de", "Sicht", "die Ansicht", None),
        ("fr", "espace de travail", "les espaces de travail", "espaces de travail"),
        ("fr", "journal", "les journaux", "journaux"),
        ("fr", "port", "le rapport", None),
        ("ru", "папка", "в папке", "папке"),
        ("zh", "工作区", "请打开工作区设置", "工作区"),
    ],
)
def test_a_translation_has_a_term_in_any_form(language, target, text, found):
    [place] = find_terms(text, [Term("term", target, "term")], language)
    assert (place and text[slice(*place)]) == found


def test_a_known_plural_rules_out_a_similar_word():
    term = Term("ticket", "Vorgang", "tickets", plural_target="Vorgänge")
    assert find_terms("Vorgänger, Vorgängen", [term, term], "de") == [(11, 20), None]


def test_scripts_without_spaces():
    assert terms("请打开工作区设置", 工作区="workspace") == [("工作区", "workspace")]


@pytest.mark.parametrize("entries", [{" ": "x"}, {"x": ""}])
def test_an_empty_side_is_refused(entries):
    with pytest.raises(TolkaError, match="empty"):
        Glossary(entries)


def test_only_a_name_matches_in_a_hyphenated_word():
    text = "A plug-in, a spark-plug, plug-ins, a Tolka-based plug - or none"
    assert terms(text, plug="Stecker", Tolka="Tolka") == [("Tolka", "Tolka"), ("plug", "Stecker")]
    assert terms("A plug-in", plug="Stecker", **{"plug-in": "Modul"}) == [("plug-in", "Modul")]
