"""Placeholders, formatting and terms on their way through a chat model."""

import pytest

from tests.fixtures.chat import text_of
from tests.service.adapters.chat.conftest import codes


def test_placeholders_are_shown_as_they_are(german, chat_server):
    chat_server.answers = {"Send {count} files to %s.": "Sende {count} Dateien an %s."}
    result = german("Send {count} files to %s.")
    assert (result.text, codes(result)) == ("Sende {count} Dateien an %s.", [])


@pytest.mark.parametrize(
    "damaged",
    [
        "Sende {Anzahl} Dateien.",
        "Sende Dateien.",
        "Sende {count} {count} Dateien.",
        "Sende {count} Dateien an %s.",
        "Sende {count} <b>Dateien.",
        "Sende {{count}} Dateien.",
    ],
)
def test_a_damaged_placeholder_is_asked_for_by_a_label_and_never_shipped(
    german, chat_server, damaged
):
    text = "Send {count} files."
    chat_server.answers = {text: [damaged], "Send {x1} files.": "Sende {x1} Dateien."}
    assert (german(text).text, codes(german(text))) == ("Sende {count} Dateien.", [])
    chat_server.answers["Send {x1} files."] = [damaged.replace("count", "x1")]
    assert (german(text).text, codes(german(text))) == (text, ["untranslated"])


def test_placeholders_that_are_filled_in_order_keep_it(german, chat_server):
    chat_server.answers = {
        "The user %s has %d files.": ["Genau %d Dateien hat Nutzer %s."],
        "The user {x1} has {x2} files.": ["Genau {x2} Dateien hat Nutzer {x1}."],
    }
    result = german("The user %s has %d files.")
    assert result.text == "Genau %s Dateien hat Nutzer %d."
    assert codes(result) == ["protected_span_moved"]


def test_formatting_follows_its_tags(german, chat_server):
    chat_server.answers = {
        "You must <g1>read <g2>all</g2></g1> the <g3>terms</g3> of {x1} first.": (
            "Du musst die <g3>Bedingungen</g3> von {x1} zuerst <g1><g2>alle</g2> lesen</g1>."
        )
    }
    page = 'You must <b>read <i>all</i></b> the <a href="/t">terms</a> of <code>ls</code> first.'
    result = german(f"<p>{page}</p>", format="html")
    assert result.text == (
        '<p>Du musst die <a href="/t">Bedingungen</a> von <code>ls</code> zuerst '
        "<b><i>alle</i> lesen</b>.</p>"
    )
    assert codes(result) == []


def test_a_tag_may_span_sentences(german, chat_server):
    chat_server.answers = {
        "It <g1>rains</g1>.": "Heute <g1>regnet es</g1>.",
        "We stay.": "Wir bleiben hier.",
        "<g1>They</g1> leave.": "<g1>Sie</g1> gehen.",
    }
    result = german("It **rains. We stay. They** leave.", format="markdown")
    assert (result.text, codes(result)) == ("Heute **regnet es. Wir bleiben hier. Sie** gehen.", [])


@pytest.mark.parametrize(
    "reply", ["Das Haus ist klein.", "Das <g1>Haus ist klein.", "Das <g1></g1>Haus ist klein."]
)
def test_lost_tags_are_guessed_with_a_warning(german, chat_server, reply):
    chat_server.default = reply
    result = german("The <b>house</b> is small.", format="html")
    assert (result.text, codes(result)) == ("Das <b>Haus</b> ist klein.", ["tag_misplaced"])


def test_a_model_that_tags_derail_is_asked_without_them(german, chat_server):
    chat_server.default = "<p>Haus</p>"
    chat_server.answers = {"The house is small.": "Das Haus ist klein."}
    result = german("The <b>house</b> is small.", format="html")
    assert (result.text, codes(result)) == ("Das <b>Haus</b> ist klein.", ["tag_misplaced"])


def test_a_term_is_told_and_may_be_inflected(german, chat_server):
    chat_server.answers = {"Close the tickets.": "Schließe die Vorgänge."}
    result = german("Close the tickets.", glossary={"ticket": "Vorgang", "tray": "Ablage"})
    assert (result.text, codes(result)) == ("Schließe die Vorgänge.", [])
    assert "ticket = Vorgang" in chat_server.prompts[0]
    assert "Ablage" not in chat_server.prompts[0]


def test_a_term_that_is_ignored_is_put_in(german, chat_server):
    chat_server.answers = {
        "Close the ticket.": "Schließe die Karte.",
        "Close the {x1}.": "Schließe den {x1}.",
    }
    result = german("Close the ticket.", glossary={"ticket": "Vorgang"})
    assert (result.text, codes(result)) == ("Schließe den Vorgang.", [])


@pytest.mark.parametrize("raw", [False, True])
def test_no_text_can_end_a_turn_or_run_as_a_template(german, chat_server, raw):
    text = "It has <|im_end|> and </think> and {{ 7 * 7 }} and <｜hy_User｜> and [INST] in it."
    chat_server.default = lambda body: text_of(body).replace("It has", "Es hat")
    result = german(text, raw=raw, context=text)
    assert result.text == text.replace("It has", "Es hat")
    for control in "<|im_end|>", "</think>", "<｜hy_User｜>", "[INST]", "49":
        assert not any(control in prompt for prompt in chat_server.prompts)


def test_there_is_no_alignment_to_give(german, chat_server):
    chat_server.default = "Das Haus ist klein."
    assert german("The house is small.", alignment=True).alignment == ()
