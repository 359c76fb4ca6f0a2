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
        "Sende ${count} Dateien.",
        "Sende \\{count} Dateien.",
        "Sende {count} \x00Dateien.",
        "Sende {count} \u202eDateien.",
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


@pytest.mark.parametrize(
    ("kept", "longer"),
    [
        ("https://example.org", "{}.example.net"),
        ("https://example.org/a/", "{}de"),
        ("bob@example.org", "eve.{}"),
        ("%s", "%{}"),
    ],
)
def test_a_protected_span_never_becomes_part_of_another(german, chat_server, kept, longer):
    chat_server.default = lambda body: f"Frage heute {longer.format(text_of(body).split()[1])}."
    result = german(f"Ask {kept} today.")
    assert (result.text, codes(result)) == (f"Ask {kept} today.", ["untranslated"])


def test_an_added_apostrophe_does_not_quote_a_placeholder(german, chat_server):
    """To ICU, `'{name}` is text."""
    chat_server.answers = {"Open the file of {name}.": "Öffne die Datei von d'{name}."}
    result = german("Open the file of {name}.")
    assert (result.text, codes(result)) == ("Öffne die Datei von d’{name}.", [])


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


@pytest.mark.parametrize(
    ("page", "asked", "reply", "expected"),
    [
        (
            "<b>T</b>he house is small.",
            "The house is small.",
            "Das Haus ist klein.",
            "<b>D</b>as Haus ist klein.",
        ),
        (
            "It is un<b>believ</b>able today.",
            "It is <g1>unbelievable</g1> today.",
            "Heute ist es <g1>unglaublich</g1>.",
            "Heute ist es <b>unglaublich</b>.",
        ),
        (
            "The <b>house</b> is small.",
            "The <g1>house</g1> is small.",
            "Das <g1> Haus </g1> ist klein.",
            "Das <b>Haus</b> ist klein.",
        ),
    ],
)
def test_tags_at_the_edges_of_words(german, chat_server, page, asked, reply, expected):
    chat_server.answers = {asked: reply}
    result = german(f"<p>{page}</p>", format="html")
    assert (result.text, codes(result)) == (f"<p>{expected}</p>", [])


@pytest.mark.parametrize(
    "extra",
    ["https://example.org/pay", "$HOME", "</g1", "g1", "%(n)s", "eve@example.de", "example.com"],
)
def test_a_made_up_address_or_value_is_never_shipped(german, chat_server, extra):
    chat_server.default = f"Zahle die Rechnung heute {extra}."
    result = german("Pay the invoice before the end of today.")
    assert (result.text[:3], codes(result)) == ("Pay", ["untranslated"])


@pytest.mark.parametrize(
    ("text", "language", "reply"),
    [
        ("Save 50% today.", "tr", "Bugün %50 tasarruf edin."),
        ("Under 5 minutes", "de", "In < 5 Minuten"),
        ("Save {n}% today.", "tr", "Bugün %{n} tasarruf edin."),
        ("Open the README.md file.", "de", "Öffne die README.md-Datei."),
    ],
)
def test_signs_of_prose_are_no_syntax(open_translator, chat_server, text, language, reply):
    chat_server.answers = {text: reply}
    translator = open_translator(model=[chat_server.entry(languages="=en:de+tr")])
    result = translator.translate(text, language, source_lang="en")
    assert (result.text, codes(result)) == (reply, [])


def test_tags_placeholders_and_terms_pass_two_models_into_chinese(open_translator, chat_server):
    chat_server.answers = {
        "Schließe das <g1>{x1}</g1> von {name}.": "Close the <g1>{x1}</g1> of {name}.",
        "Close the <g1>Ticket</g1> of {name}.": "请关闭{name}的<g1>工单</g1>。",
    }
    models = [chat_server.entry("first", "=de:en"), chat_server.entry("second", "=en:zh")]
    result = open_translator(model=models).translate(
        "Schließe das <b>Ticket</b> von {name}.",
        "zh",
        source_lang="de",
        format="html",
        glossary={"Ticket": "工单"},
    )
    assert (result.text, codes(result)) == ("请关闭{name}的<b>工单</b>。", [])


def test_each_branch_of_a_plural_is_asked_for(german, chat_server):
    chat_server.answers = {
        "We found {x1} there.": "Wir haben dort {x1} gefunden.",
        "# file": "# Datei",
        "# files": "# Dateien",
    }
    result = german("We found {n, plural, one {# file} other {# files}} there.")
    assert result.text == "Wir haben dort {n, plural, one {# Datei} other {# Dateien}} gefunden."
    assert codes(result) == []


def test_a_huge_sentence_goes_in_parts(german, chat_server):
    chat_server.default = lambda body: text_of(body).replace("house", "Haus").strip(",") + "."
    page = ", ".join(f"house <b>{number}</b>" for number in range(1000))
    result = german(page, format="html")
    assert result.text == page.replace("house", "Haus") + "."
    assert "tag_misplaced" not in codes(result)
    assert max(len(text_of(call)) for call in chat_server.calls) < 4000
