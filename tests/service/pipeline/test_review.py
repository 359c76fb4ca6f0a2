"""Sentences beside their translations, and the places of warnings."""

import json

from tests.fixtures.backends import pipeline_of
from tolka.pipeline.options import Options

GERMAN = {"Run": "Starte", "first": "zuerst", "See": "Siehe", "house": "Haus", "The": "Das"}


def word_by_word(text, request):
    for english, german in GERMAN.items():
        text = text.replace(english, german)
    return text


async def translate_file(served_checkpoints, backend, name, content, source_lang="en"):
    options = Options("de", source_lang, sentences=True)
    file, _ = await pipeline_of(served_checkpoints, backend).translate_file(
        content.encode(), name, options
    )
    return file


async def test_kept_spans_are_shown_as_they_are_written(translate, scripted):
    text = "Run `make` first.\nSee ![house](a.png) {name} first."
    result = await translate(text, scripted(word_by_word), format="markdown", sentences=True)
    assert [(each.where, each.source, each.text) for each in result.sentences] == [
        ("line 2", "house", "Haus"),
        ("line 1", "Run `make` first.", "Starte `make` zuerst."),
        ("line 2", "See ![house](a.png) {name} first.", "Siehe ![Haus](a.png) {name} zuerst."),
    ]


async def test_kept_spans_inside_a_choice_and_in_a_warning(translate, scripted):
    text = "Please open the door with {n, plural, one {<code>a</code> key} other {keys}} today."
    text += " Then <code>b</code> will close all the windows."
    result = await translate(text, scripted(), format="html", sentences=True)
    assert " ".join(each.source for each in result.sentences) == text
    assert " ".join(each.text for each in result.sentences) == text
    assert "Then […] will" in result.warnings[-1].message


async def test_plain_text_has_no_places(translate, scripted):
    result = await translate("We will close all the windows.\n42", scripted(), sentences=True)
    assert [(each.where, each.code) for each in result.warnings] == [(None, "untranslated")]
    assert {each.where for each in result.sentences} == {None}


async def test_no_place_is_lost_among_many_warnings(served_checkpoints, scripted):
    strings = {f"key{n}": "We will close all the windows." for n in range(30)}
    file = await translate_file(served_checkpoints, scripted(), "a.json", json.dumps(strings))
    assert [warning.where for warning in file.warnings] == list(strings)
    assert [each.warnings for each in file.sentences] == [(warning,) for warning in file.warnings]


async def test_a_file_in_an_unserved_language_has_one_warning(served_checkpoints, scripted):
    file = await translate_file(
        served_checkpoints, scripted(), "a.txt", "Это маленький дом.\n" * 3, "auto"
    )
    assert [(each.code, each.where) for each in file.warnings] == [("unsupported_language", None)]
    assert file.confidence is None
    assert {(each.origin, each.confidence) for each in file.sentences} == {("unchanged", None)}


async def test_a_warning_about_a_tag_goes_to_its_sentence(served_checkpoints, scripted):
    def without_the_link(text, request):
        return "Das Haus." if "house" in text else "Ja."

    page = "<p>The house.\nYes <a>a</a> <a>b</a> <a>c</a>.</p>"
    file = await translate_file(served_checkpoints, scripted(without_the_link), "a.html", page)
    found = [
        {w.where for w in each.warnings if w.code == "tag_misplaced"} for each in file.sentences
    ]
    assert found == [set(), {"line 2"}]
