import pytest
from translate.storage import xliff, xliff2

from tests.service.formats.translators import file, render, rendered, saying, shout
from tolka import formats
from tolka.memory.reading import read_parallel_file

REVIEW = '<target state="needs-review-translation">'


def first(units, language=' target-language="de"'):
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file source-language="en" original="a"{language}><body>{units}</body></file></xliff>'
    )


def second(units, language=' trgLang="de"'):
    return (
        '<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"'
        f'{language}><file id="f">{units}</file></xliff>'
    )


def unit(content, attributes=""):
    return f'<trans-unit id="a"{attributes}>{content}</trans-unit>'


@pytest.mark.parametrize(
    "target",
    [
        "",
        "<target/>",
        '<target state="new">a &amp; b</target>',
        '<target state="needs-translation">c</target>',
    ],
)
def test_a_missing_target_is_filled_in_and_marked(target):
    source = first(unit(f"<source>a &amp; b</source>{target}<note>c</note>"), "")
    result = file(source, "a.xlf")
    expected = f"<source>a &amp; b</source>{REVIEW}A &amp; B</target><note>c</note>"
    assert result == first(unit(expected))
    [read] = xliff.xlifffile.parsestring(result.encode()).units
    assert (read.source, read.target, read.isreview()) == ("a & b", "A & B", True)


@pytest.mark.parametrize(
    "source",
    [
        first(unit("<source>a</source><target>b</target>")),
        first(unit('<source>a</source><target state="new">b</target>')),
        first(unit('<source>a</source><target state="final"/>')),
        first(unit("<source>a</source>", ' translate="no"')),
        first(f'<group translate="no">{unit("<source>a</source>")}</group>'),
        second('<unit id="a" translate="no"><segment><source>a</source></segment></unit>'),
        second('<unit id="a"><segment><source>a</source><target>b</target></segment></unit>'),
    ],
)
def test_what_is_translated_or_locked_stays(source):
    assert file(source, "a.xlf") == file(source, "a.xml") == source


def test_version_2_marks_each_new_segment():
    body = (
        '<unit id="a"><segment%s>\n  <source>the <pc id="1">red</pc> <ph id="2"/> '
        '<mrk id="3" translate="no">door</mrk></source>%s</segment>'
        "<ignorable><source> </source></ignorable></unit>"
    )
    target = (
        '\n  <target>die <ph id="2"/> <pc id="1">rote</pc> <mrk id="3" translate="no">door</mrk>'
        "</target>"
    )
    result = file(second(body % ("", ""), ""), "a.xliff", saying("die@the \ufffc rote@red \ufffc"))
    assert result == second(body % (' state="translated" subState="tolka:needs-review"', target))
    assert "rote" in xliff2.Xliff2File.parsestring(result.encode()).units[0].target


def test_a_memory_leaves_out_what_awaits_review():
    source = second(
        '<unit id="a"><segment><source>a</source></segment>'
        "<segment><source>b</source><target>c</target></segment></unit>"
    )
    assert read_parallel_file(file(source.encode(), "a.xlf"), "a.xlf", "en", "de", 10).pairs == [
        ("b", "c")
    ]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ('<g id="1">', "</g>"),
        ('<bpt id="1">&lt;b></bpt>', '<ept id="1">&lt;/b></ept>'),
        ('<x id="START_BOLD_TEXT"/>', '<x id="CLOSE_BOLD_TEXT"/>'),
    ],
)
def test_paired_codes_go_around_their_words(opening, closing):
    source = first(unit(f"<source>a {opening}red{closing}\n    door</source>"))
    result = file(source, "a.xlf", saying("une@a porte@door rouge@red"))
    assert f"{REVIEW}une porte {opening}rouge{closing}</target>" in result


def test_a_segmented_source_gives_a_segmented_target():
    segments = '<mrk mtype="seg" mid="1">%s</mrk> <mrk mtype="seg" mid="2">%s</mrk>'
    sources = f"<source>a b</source><seg-source>{segments % ('a', 'b')}</seg-source>"
    expected = f"{sources}{REVIEW}{segments % ('A', 'B')}</target>"
    assert file(first(unit(sources)), "a.xlf") == first(unit(expected))


def test_translations_into_another_language_are_pointed_out():
    units = unit("<source>a</source>"), unit("<source>b</source><target>c</target>")
    assert 'target-language="fr"' in file(first(units[0]), "a.xlf", target_lang="fr")
    document = formats.read(first("".join(units)).encode(), "a.xlf", "fr")
    assert 'target-language="de"' in render(document, shout)
    assert [warning.code for warning in document.warnings] == ["language_mismatch"]


def test_a_group_passes_its_setting_on_until_it_ends():
    def unit(word):
        return f'<trans-unit id="{word}"><source>{word}</source></trans-unit>'

    inner = f'<group>{unit("one")}</group><group/><group translate="yes">{unit("two")}</group>'
    body = f'<group translate="no">{inner}{unit("three")}</group>{unit("four")}'
    document = formats.read(first(body).encode(), "a.xlf", "de")
    assert [each.text for each in document.passages] == ["two", "four"]


@pytest.mark.parametrize("around", ["%s", '<g id="7">%s</g>'])
@pytest.mark.parametrize("done", ["", "mine"])
def test_each_empty_segment_is_filled_in(around, done):
    segments = around % '<mrk mtype="seg" mid="1">%s</mrk> <mrk mtype="seg" mid="2">%s</mrk>'
    sources = f"<source>a b</source><seg-source>{segments % ('a', 'b')}</seg-source>"
    target = (segments % (done, "")).replace('"2"></mrk>', '"2"/>')
    source = first(unit(f"{sources}<target>{target}</target>"))
    expected = f"{sources}{REVIEW}{segments % (done or 'A', 'B')}</target>"
    assert file(source, "a.xlf") == first(unit(expected))
    assert formats.read(source.encode(), "a.xlf").units[1].is_open


@pytest.mark.parametrize(
    ("group", "own", "is_too_long"),
    [
        ("", ' maxwidth="4" size-unit="char"', True),
        ("", ' maxwidth="5" size-unit="char"', False),
        ("", ' maxwidth="4" size-unit="em"', False),
        ("", ' maxbytes="5"', True),
        (' maxwidth="4" size-unit="char"', "", True),
        (' maxwidth="4" size-unit="char"', ' maxwidth="9"', False),
    ],
)
def test_a_target_over_its_limit_is_pointed_out(group, own, is_too_long):
    source = first(f"<group{group}>{unit('<source>ä &amp; b</source>', own)}</group>")
    warnings = rendered(formats.read(source.encode(), "a.xlf", "de"), shout).warnings
    assert [(each.code, each.where) for each in warnings] == [("too_long", "a")] * is_too_long


def test_a_target_in_the_source_language_is_what_gets_translated():
    body = unit("<source>basket.empty</source>%s</target>")
    source = first(body % "<target>it is empty", ' target-language="en"')
    assert file(source, "a.xlf") == first(body % f"{REVIEW}IT IS EMPTY")
    assert file(source, "a.xlf", target_lang="en") == source


def test_a_translation_under_the_wrong_language_stays():
    text = "Ihr Warenkorb ist leider leer, und wir können die Bestellung nicht abschließen."
    source = first(unit(f"<source>a.b</source><target>{text}</target>"), ' target-language="en"')
    assert file(source, "a.xlf") == source


def test_keys_with_targets_of_no_stated_language_are_pointed_out():
    source = first(unit("<source>basket.empty</source><target>It is empty</target>"), "")
    assert [w.code for w in formats.read(source.encode(), "a.xlf", "de").warnings] == [
        "untranslated"
    ]
