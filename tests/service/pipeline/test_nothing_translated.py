"""A file that comes back with no new translation says so, and why."""

import json

import pytest

from tests.fixtures.backends import pipeline_of
from tolka.memory.memory import Memory
from tolka.pipeline.options import Options
from tolka.text.digests import line_digests

SOURCE = "The house is small, and the garden is very beautiful in summer."
GERMAN = "Das Haus ist klein, und der Garten ist im Sommer sehr schön."
PO = f'msgid "{SOURCE}"\nmsgstr "{GERMAN}"\n'
XLIFF = (
    f"<xliff version='1.2'><file><body><trans-unit id='a'><source>{SOURCE}</source>"
    f"<target>{GERMAN}</target></trans-unit></body></file></xliff>"
)
DONE = {"localizations": {"fr": {"stringUnit": {"state": "translated", "value": "Maison"}}}}
XCODE = json.dumps({"sourceLanguage": "en", "strings": {"House": DONE}})


@pytest.fixture
def warnings(served_checkpoints, scripted):
    async def run(content, name, to="fr", source="auto", **options):
        pipeline = pipeline_of(
            served_checkpoints, scripted(lambda text, request: "La maison est petite.")
        )
        file, _ = await pipeline.translate_file(
            content.encode(), name, Options(to, source, **options)
        )
        return {warning.code: warning.message for warning in file.warnings}

    return run


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.po", PO, "has a translation already"),
        ("a.xlf", XLIFF, "has a translation already"),
        ("a.xcstrings", XCODE, "has a translation already"),
        ("a.txt", "", "no text"),
        ("a.txt", "12 345", "no text"),
        ("a.json", '{"a": 1, "b": "2"}', "no text"),
        ("a.md", "```\nThe house\n```\n", "no text"),
        ("a.html", '<body translate="no"><p>The house</p></body>', "no text"),
        ("a.xml", '<resources><color name="a">red</color></resources>', "no text"),
        ("a.txt", "La maison est petite, et le jardin est très beau en été.", "French already"),
    ],
)
async def test_the_warning_says_why(warnings, name, content, why):
    assert why in (await warnings(content, name))["nothing_translated"]


async def test_a_catalogue_that_names_no_language_is_judged_by_its_translations(warnings):
    assert "language_mismatch" in await warnings(PO, "a.po")
    assert "language_mismatch" not in await warnings(PO, "a.po", to="de")


async def test_one_translation_is_enough(warnings):
    assert "nothing_translated" not in await warnings(PO + 'msgid "House"\nmsgstr ""\n', "a.po")
    assert (
        await warnings(
            SOURCE, "a.txt", source="en", memory=Memory([(SOURCE, "Maison")], "en", "fr")
        )
        == {}
    )


async def test_lines_that_an_update_skips_are_no_cause(warnings):
    assert await warnings(SOURCE, "a.txt", skip_lines=" ".join(line_digests(SOURCE))) == {}
