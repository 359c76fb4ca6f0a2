from tests.service.project.conftest import edit, read, write

UPDATE = "a.xlf", "-o", "{lang}/{path}", "--update"


def save(units, language):
    header = f'<file source-language="en" target-language="{language}">'
    write("a.xlf", f'<xliff version="1.2">{header}<body>{units}</body></file></xliff>')


def keyed(key, text):
    return f'<trans-unit id="{key}"><source>app.{key}</source><target>{text}</target></trans-unit>'


def test_an_update_of_a_file_with_keys_as_sources_keeps_corrections(tolka):
    save(keyed("a", "Red door"), "en")
    tolka(*UPDATE)
    edit("de/a.xlf", "RED DOOR", "Rote Pforte")
    save(keyed("a", "Red door") + keyed("b", "Small house"), "en")
    tolka(*UPDATE)
    result = read("de/a.xlf")
    assert ">Rote Pforte<" in result and ">SMALL HOUSE<" in result
    assert 'target-language="de"' in result and '"en">SMALL' not in result
    tolka(*UPDATE)
    assert read("de/a.xlf") == result


def test_an_update_fills_in_a_segment_that_a_person_emptied(tolka):
    marks = '<mrk mtype="seg" mid="1">Red door.</mrk> <mrk mtype="seg" mid="2">Small house.</mrk>'
    sources = f"<source>Red door. Small house.</source><seg-source>{marks}</seg-source>"
    save(f'<trans-unit id="a">{sources}</trans-unit>', "de")
    tolka(*UPDATE)
    edit("de/a.xlf", "RED DOOR", "Rote Pforte")
    expected = read("de/a.xlf")
    edit("de/a.xlf", "SMALL HOUSE.", "")
    tolka(*UPDATE)
    assert read("de/a.xlf") == expected


def test_a_changed_text_under_a_key_is_translated_again(tolka):
    save(keyed("a", "Red door") + keyed("b", "Small house") + keyed("c", "Old %s book"), "en")
    tolka(*UPDATE)
    edit("de/a.xlf", "RED DOOR", "Rote Pforte")
    edit("de/a.xlf", "OLD %s BOOK", "Altes %s Buch")
    tolka(*UPDATE)
    save(keyed("a", "Blue door") + keyed("b", "Big house") + keyed("c", "Old %s Book."), "en")
    assert "2 stale (a, b)." in tolka(*UPDATE[:-1], "--check", status=1)
    assert "“Rote Pforte”" in tolka(*UPDATE)
    assert all(f">{t}<" in read("de/a.xlf") for t in ("BLUE DOOR", "BIG HOUSE", "Altes %s Buch"))
    tolka(*UPDATE[:-1], "--check")
