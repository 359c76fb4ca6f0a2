"""A translation memory in the pipeline, in each kind of text."""

import json

import pytest

from tests.fixtures.backends import pipeline_of
from tolka import Memory, NearMatch
from tolka.errors import TolkaError
from tolka.pipeline.options import Options

FAILED = "The payment failed.", "Die Zahlung ist fehlgeschlagen."
ENTRIES = [
    FAILED,
    ("Save changes", "Änderungen sichern"),
    ("Click <b>Save</b> to go on.", "Weiter geht es mit <b>Sichern</b>."),
    ("Run `make` first.", "Zuerst `make` ausführen."),
    ("It is late. Go home.", "Geh heim, es ist spät."),
    ("Delete 3 files?", "3 Dateien löschen?"),
    ("Tom and Jerry", "Tom & *Jerry* | <script>"),
    ("Good night", "Gute\n\nNacht"),
    ("_Open", "Ö_ffnen"),
]
MEMORY = Memory(ENTRIES, "en", "de")


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        *(("text", *entry) for entry in ENTRIES),
        ("text", "  - Save changes...\n", "  - Änderungen sichern...\n"),
        ("text", "Delete 40 files? The payment failed.", f"40 Dateien löschen? {FAILED[1]}"),
        ("text", "It is late. Go home.\n\n_Open", "Geh heim, es ist spät.\n\nÖ_ffnen"),
        (
            "html",
            "<p>Click <a href='x'>Save</a> to go on.</p>",
            "<p>Weiter geht es mit <a href='x'>Sichern</a>.</p>",
        ),
        ("html", "<p>Run <code>ls</code> first.</p>", "<p>Zuerst <code>ls</code> ausführen.</p>"),
        ("html", "<p>Tom and Jerry</p>", "<p>Tom &amp; *Jerry* | &lt;script&gt;</p>"),
        ("markdown", "Click **Save** to go on.", "Weiter geht es mit **Sichern**."),
        ("markdown", "| Tom and Jerry |\n|-|", "| Tom & \\*Jerry\\* \\| \\<script> |\n|-|"),
        ("markdown", "# Good night", "# Gute Nacht"),
    ],
)
async def test_what_is_in_the_memory_needs_no_model(translate, scripted, format, text, expected):
    model = scripted()
    result = await translate(text, model, memory=MEMORY, format=format, sentences=True)
    assert (result.text, result.warnings, result.confidence) == (expected, (), 100)
    assert {sentence.origin for sentence in result.sentences} == {"memory"}
    assert (model.requests, result.models) == ([], ())


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("<b><i>Very hot</i> water</b> runs.", "Es läuft <b><i>sehr heißes</i> Wasser</b>."),
        ("Use <b>the <i>red</i> door</b>.", "Nimm <b>jene Tür <i>in Rot</i></b>."),
        ("<u>Go <b><i>far</i> away</b> now</u>, Tom.", "Tom, <u>geh <b><i>weit</i> weg</b></u>."),
    ],
)
async def test_nested_tags_go_where_the_entry_has_them(translate, scripted, source, target):
    memory = Memory([(source, target)], "en", "de")
    result = await translate(source, scripted(), memory=memory, format="html")
    assert result.text == target


async def test_a_near_match_is_offered_and_never_used(translate):
    text = "The payment failed. The payment succeeded. The house is small."
    result = await translate(text, memory=MEMORY, sentences=True)
    alone = await translate("The payment succeeded. The house is small.")
    assert result.text == f"{FAILED[1]} {alone.text}"
    assert [(each.origin, each.near_match) for each in result.sentences] == [
        ("memory", None),
        ("model", NearMatch(*FAILED, score=68)),
        ("model", None),
    ]


async def test_an_entry_counts_more_than_a_glossary(translate, scripted):
    result = await translate(FAILED[0], scripted(), memory=MEMORY, glossary={"payment": "Geld"})
    assert (result.text, result.warnings) == (FAILED[1], ())


async def test_a_tag_whose_words_are_not_known_is_kept_with_a_warning(translate, scripted):
    text = "The <i>payment</i> failed."
    result = await translate(text, scripted(), memory=MEMORY, format="html")
    assert result.text.replace("<i>", "", 1).replace("</i>", "", 1) == FAILED[1] != result.text
    assert [warning.code for warning in result.warnings] == ["tag_misplaced"]


async def test_files_get_whole_messages_as_they_were_written(served_checkpoints, scripted):
    model = scripted()

    async def translated(content, name):
        options = Options("de", memory=MEMORY)
        file, _ = await pipeline_of(served_checkpoints, model).translate_file(
            content.encode(), name, options
        )
        return file.content.decode()

    sources, targets = (list(side) for side in zip(*ENTRIES, strict=True))
    assert json.loads(await translated(json.dumps(sources), "en.json")) == targets
    catalogue = await translated(
        'msgid "_Open"\nmsgstr ""\n\nmsgid "_Save changes"\nmsgstr ""', "a.po"
    )
    assert 'msgstr "Ö_ffnen"' in catalogue and 'msgstr "Änderungen _sichern"' in catalogue
    cue = "1\n00:00:01,000 --> 00:00:02,000\n"
    assert await translated(f"{cue}Good night\n", "a.srt") == f"{cue}Gute\nNacht\n"
    assert model.requests == []


@pytest.mark.parametrize(
    ("options", "code"), [({"to": "fr"}, "memory_mismatch"), ({"raw": True}, "invalid_request")]
)
async def test_a_memory_that_cannot_apply_is_refused(translate, scripted, options, code):
    with pytest.raises(TolkaError) as caught:
        await translate("Save changes", scripted(), memory=MEMORY, **options)
    assert caught.value.code == code
