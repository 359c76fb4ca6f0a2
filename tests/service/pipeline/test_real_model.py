"""The kinds of damage that the bare t5-small does, and that the pipeline prevents."""

import asyncio
import re

import pytest

from tests.fixtures.backends import pipeline_of
from tolka.pipeline.options import Options

INTACT = [  # a text, what must come back once, and a word that shows it was translated
    ("The garden is 300 m² and ¾ of it is grass.", ["m²", "¾"], "Garten"),
    ("Dvořák and Ağaoğlu live in the city of Łódź.", ["Dvořák", "Ağaoğlu", "Łódź"], "Stadt"),
    ("The word 감사 is on the wall.", ["감사"], "Wort"),
    ("Good night 😴 See you tomorrow 👋🏾", ["😴", "👋🏾"], "morgen"),
    ("Keep the angle ≥ 30° and press ⌘ twice.", ["≥", "30°", "⌘"], "Winkel"),
    ("The model writes <pad> before <unk> and X1.", ["<pad>", "<unk>", "X1"], "Modell"),
    ("Dear %{name}, your order {0} costs ${sum}.", ["%{name}", "{0}", "${sum}"], "Bestellung"),
    ("Visit www.example.org/Shop?size=large today.", ["www.example.org/Shop?size=large"], "heute"),
    ("Start it with --no-color and read ~/old/notes.", ["--no-color", "~/old/notes"], "lesen"),
    ("Your parcel AB-000912-X is on its way.", ["AB-000912-X"], "Paket"),
]


def codes(translation):
    return [warning.code for warning in translation.warnings]


async def test_what_must_not_change_comes_back_once(translate):
    results = await asyncio.gather(*(translate(text) for text, _, _ in INTACT))
    for (_, spans, word), result in zip(INTACT, results, strict=True):
        assert [result.text.count(span) for span in spans] == [1] * len(spans), result.text
        assert word.lower() in result.text.lower()
        assert codes(result) == []


async def test_layout_is_kept(translate):
    result = await translate("\t- The house\r\n\r\n  2) The garden \n")
    assert re.fullmatch(r"\t- Das Haus\r\n\r\n  2\) Der Garten \n", result.text)


@pytest.mark.parametrize(
    ("text", "to", "word"),
    [
        ("The doctors in Austria like the changes.", "de", "Ärzte in Österreich"),
        ("We will implement the plan.", "fr", "œuvre"),
        ("And that means more work.", "ro", "Și"),
    ],
)
async def test_letters_that_the_model_cannot_write(translate, text, to, word):
    assert word in (await translate(text, to=to)).text
    assert codes(await translate(text, to=to, raw=True)) == ["unwritable_word"]


async def test_counts_and_choices(translate):
    result = await translate("{n, plural, one {# file was deleted} other {# files were deleted}}")
    assert result.text == (
        "{n, plural, one {# Datei wurde gelöscht} other {# Dateien wurden gelöscht}}"
    )


async def test_capitals(translate):
    plain = await translate("The big street is closed, see {link}")
    shouted = await translate("THE BIG STREET IS CLOSED, SEE {link}")
    assert shouted.text == plain.text.upper().replace("{LINK}", "{link}")
    partly = await translate("This offer is FREE OF CHARGE for all members.")
    assert "KOSTENLOS" in partly.text
    assert "Mitglieder" in partly.text


async def test_amounts_are_right_or_carry_a_warning(translate):
    result = await translate("The fee is £45 a month, or $3,400,250.75 in all.")
    assert codes(result) == []
    assert re.search(r"£ ?45|45 ?(£|Pfund)", result.text)
    assert re.search(r"3,400,250\.75|3[. ]400[. ]250,75", result.text)


async def test_glossary(translate):
    glossary = {"basket": "Einkaufswagen", "Green Table": "Green Table"}
    result = await translate("Your basket at Green Table is empty.", glossary=glossary)
    assert all(word in result.text for word in ("Einkaufswagen", "Green Table", "leer"))


async def test_every_clause_of_a_sentence_past_the_limit(translate):
    rooms = range(301, 391)
    result = await translate(", ".join(f"we painted room {room} blue" for room in rooms) + ".")
    assert re.findall(r"\d+", result.text) == [str(room) for room in rooms]
    assert "painted" not in result.text


async def test_alternatives_differ_and_keep_what_is_protected(translate):
    result = await translate("Please send {name} a short reply.\nThank you.", alternatives=3)
    assert len({result.text, *result.alternatives}) == 4
    assert all(text.count("{name}") == text.count("\n") == 1 for text in result.alternatives)
    markup = await translate("<p>We bought a <b>red</b> car.</p>", format="html", alternatives=2)
    assert len(markup.alternatives) == 2
    assert all(re.search(r"<b>rot\w*</b>", text) for text in markup.alternatives)


async def test_alignment_across_sentences_and_stand_ins(translate):
    text = "🎉 The doctors gave {name} a book.\n  THE HOUSE IS BIG."
    result = await translate(text, alignment=True)
    strongest = {
        result.text[slice(*link.target)]: text[slice(*link.source)]
        for link in sorted(result.alignment, key=lambda link: link.weight)
    }
    expected = {"Ärzte": "doctors", "{name}": "{name}", "Buch": "book", "GROSS": "BIG", "🎉": "🎉"}
    assert strongest.items() >= expected.items()


async def test_a_file(served_checkpoints, local_backend):
    file, usage = await pipeline_of(served_checkpoints, local_backend).translate_file(
        b'{"title": "The house is small, {name}.", "size": 3}', "en.json", Options("de")
    )
    assert file.content == b'{"title": "Das Haus ist klein, {name}.", "size": 3}'
    assert usage.characters == len("The house is small, {name}.")
