import re

import pytest

from tests.fixtures.backends import pipeline_of
from tolka.pipeline.options import Options

GERMAN = {
    "ticket": "Vorgang",
    "tray": "Ablage",
    "package": "Paket",
    "update": "Aktualisierung",
    "book": "Band",
    "directory": "Verzeichnis",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The package could not be installed.", "^Das Paket "),
        ("The name of the tray is too long.", " der Ablage "),
        ("Show open tickets", "Vorgänge"),
        ("OPEN THE TICKET", "DEN VORGANG"),
        ("{n, plural, one {# ticket} other {# tickets}}", "{# Vorgang} other {# Vorgänge}"),
        ("Please update the app.", "aktualisieren"),
        ("Book a room", "^(?!.*Band)"),
        ("Run the 'update-cache' command.", "update-cache"),
        ("Cannot create the base directory.", "Basisverzeichnis"),
    ],
)
async def test_the_real_model_fits_the_term_into_the_sentence(translate, text, expected):
    result = await translate(text, glossary=GERMAN)
    assert re.search(expected, result.text) and not result.warnings


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("html", "<p>Open the <b>ticket</b>.</p>", "den <b>Vorgang</b>"),
        ("html", "<p>The <b>package</b> is new.</p>", "Das <b>Paket</b>"),
        ("markdown", "Open the **ticket**.", "den **Vorgang**"),
    ],
)
async def test_markup_stays_around_the_term(translate, format, text, expected):
    assert expected in (await translate(text, format=format, glossary=GERMAN)).text


async def test_a_french_plural_of_several_words(translate):
    glossary = {"pull request": "demande de fusion"}
    result = await translate("You have 3 pull requests.", to="fr", glossary=glossary)
    assert "3 demandes de fusion" in result.text


@pytest.mark.parametrize("term", ["package", "tray"])
async def test_every_alternative_has_the_term(translate, term):
    result = await translate(f"Please check the {term}.", glossary=GERMAN, alternatives=3)
    assert result.alternatives
    assert all(GERMAN[term] in text for text in (result.text, *result.alternatives))


async def test_a_term_is_linked_to_its_source(translate):
    text = "The package is in the tray."
    result = await translate(text, glossary=GERMAN, alignment=True)
    links = {(text[slice(*k.source)], result.text[slice(*k.target)]) for k in result.alignment}
    assert links >= {("package", "Paket"), ("tray", "Ablage")}


def dictionary(**words):
    words = {"Open": "Wähle", "the": "die", "now": "jetzt", **words}
    return lambda text, request: " ".join(words.get(word, word) for word in text.split())


def sources(backend):
    return list(dict.fromkeys(map(backend.source_of, backend.requests)))


async def test_the_models_own_word_is_left_to_it(translate, scripted):
    backend = scripted(dictionary(tray="ablage"))
    result = await translate("Open the tray now", backend, glossary=GERMAN)
    assert result.text == "Wähle die Ablage jetzt"
    assert sources(backend) == ["tray", "Open the tray now"]


async def test_a_term_loses_the_capital_that_only_began_the_sentence(translate, scripted):
    backend = scripted(
        lambda text, request: " ".join(reversed(text.split())).replace("size", "Taille")
    )
    result = await translate("Tray size", backend, glossary={"tray": "bac"})
    assert result.text == "Taille bac"


async def test_a_longer_word_of_the_model_does_not_pass_for_the_term(translate, scripted):
    backend = scripted(dictionary(tray="Papierablage"))
    result = await translate("Open the tray now", backend, glossary=GERMAN)
    assert result.text == "Wähle die Ablage jetzt"


async def test_the_term_is_shown_if_the_sentence_gets_another_word(translate, scripted):
    in_context = dictionary(tray="Schale")
    backend = scripted(lambda text, r: "Ablage" if text == "tray" else in_context(text, r))
    result = await translate("Open the tray now", backend, glossary=GERMAN)
    assert result.text == "Wähle die Ablage jetzt"
    assert sources(backend)[1:] == ["Open the tray now", "Open the Ablage now"]


async def test_a_term_that_the_model_rewrites_gets_a_placeholder(translate, scripted):
    backend = scripted(dictionary(tray="Schale", Ablage="Schale"))
    result = await translate("Open the tray now", backend, glossary=GERMAN)
    assert (result.text, result.warnings) == ("Wähle die Ablage jetzt", ())
    assert sources(backend)[-1] == "Open the X1 now"


async def test_a_term_that_no_repair_can_place_is_warned_of(translate, scripted):
    backend = scripted(lambda text, request: "Wähle die Schale jetzt")
    result = await translate("Open the tray now", backend, glossary=GERMAN)
    assert result.warnings
    assert "Ablage" in result.text or "term_missing" in {each.code for each in result.warnings}


async def test_a_term_that_the_model_cannot_read_is_still_placed(translate, scripted):
    result = await translate(
        "Open the tray now", scripted(dictionary()), glossary={"tray": "лоток"}
    )
    assert result.text == "Wähle die лоток jetzt"


async def test_a_verb_is_warned_of_where_the_rules_cannot_tell_the_terms_kind(translate):
    result = await translate("Please book the room.", to="ro", glossary={"book": "volum"})
    assert "volum" not in result.text
    assert [warning.code for warning in result.warnings] == ["term_missing"]


async def test_a_request_asks_for_each_term_once(served_checkpoints, scripted):
    backend = scripted(dictionary(tray="Schale"))
    texts = [f"Open the tray {count} now" for count in range(5)]
    await pipeline_of(served_checkpoints, backend).translate(
        texts, Options("de", "en", glossary=GERMAN)
    )
    assert [backend.source_of(request) for request in backend.requests].count("tray") == 1
