"""Sentences that markup cuts up, and markup that belongs to a place and not to a word."""

import pytest

from tests.service.formats.office.archives import parts_of
from tests.service.formats.office.word import BOLD, docx, outline, p, r
from tests.service.formats.translators import file, markup, passages, saying
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.sentences import split_sentences


def spans(text):
    """`[a]` is a span."""
    return text.replace("[", "<span>").replace("]", "</span>")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[We have visited ][Vienna][ twice.]", ["We have visited Vienna twice."]),
        ("[A week in ][Vienna]", ["A week in Vienna"]),
        ("[A week in][&nbsp;Vienna]", ["A week in\xa0Vienna"]),
        ("[We] [saw]\n[Vienna] [twice this year.]", ["We saw Vienna twice this year."]),
        (
            "[We vis][ited ][Vienna][, Prague and ]<a>Rome</a>[.]",
            ["We visited Vienna, Prague and Rome."],
        ),
        ("[We call it “][Home][” now.]", ["We call it “Home” now."]),
        ("[We saw Vienna][, ][Prague and Rome][.]", ["We saw Vienna, Prague and Rome."]),
        ("Beating oars[280]", ["Beating oars"]),
        ("[W][INTER came]", ["WINTER came"]),
        ("[Home] [About us] [Contact]", ["Home", "About us", "Contact"]),
        ("[ Home ][ About ]", ["Home", "About"]),
        ("[red][green]", ["red", "green"]),
        ("[News] [Sport] [We won the cup.]", ["News", "Sport", "We won the cup."]),
        ("[Sport][We won.]", ["Sport", "We won."]),
    ],
)
def test_spans_are_one_sentence_or_separate_items(source, expected):
    assert passages(spans(source), "html") == expected


def test_a_span_that_finds_no_word_stays_empty():
    result = markup(spans("[Thank] [you] [kindly.]"), "html", saying("Danke@Thank."))
    assert result.count("<span>") == 3
    assert "you" not in result
    assert "kindly" not in result


@pytest.mark.parametrize("language", ["en", "de", "fr", "es"])
@pytest.mark.parametrize(
    "parts", [["Put it in \ufffc.", "Make a list."], ["\ufffc.", "\ufffc is next."]]
)
def test_a_full_stop_after_code_ends_the_sentence(language, parts):
    text = " ".join(parts)
    marks = (ProtectedSpan(i, i + 1, "kept") for i, each in enumerate(text) if each == "\ufffc")
    found = split_sentences(Draft(text, tuple(marks)), language, "sentences")
    assert [text[start:end] for start, end in found] == parts


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("[W]inter came.", "Der Winter@Winter kam@came.", "[D]er Winter kam."),
        ("[“W]inter came.”", "„Der Winter@Winter kam@came.“", "[„D]er Winter kam.“"),
        ("[W][inter came.]", "Nun kam@came der Winter@Winter.", "[N][un kam der Winter.]"),
        ("[<b>W</b>]inter came.", "Der Winter@Winter kam@came.", "[<b>D</b>]er Winter kam."),
        ("<i class=dropcap>I</i> came.", "Da kam@came ich@I.", "<i class=dropcap>D</i>a kam ich."),
        ("<i>I</i> came.", "Da kam@came ich@I.", "Da kam <i>ich</i>."),
    ],
)
def test_a_drop_cap_is_the_first_letter(source, translation, expected):
    assert markup(spans(source), "html", saying(translation)) == spans(expected)


def test_a_first_letter_of_its_own_in_word():
    source, translate = docx(p(r("W", BOLD), "inter came.")), saying("Der Winter@Winter kam@came.")
    assert (
        outline(parts_of(file(source, "a.docx", translate))["word/document.xml"])
        == "*D*er Winter kam."
    )


@pytest.mark.parametrize(
    ("format", "sign"),
    [
        ("html", "<a href=n><sup>7</sup></a>"),
        ("html", "<sup><a href=n>7</a></sup>"),
        ("html", "<a href=n><sup>a</sup></a>"),
        ("html", "<a href=n>[7]</a>"),
        ("html", "<span class=raised>7</span>"),
        ("html", "<sup>7, 8</sup>"),
        ("markdown", "[^7]"),
        ("markdown", "[7](#n)"),
    ],
)
@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("He said “a problem.”{} No.", "Er hat „ein Problem@problem“ gesagt@said.{} Nein@No."),
        ("He said “a problem.”{} No.", "Er sagte@said „ein Problem@problem“.{} Nein@No."),
        ("He said “a problem.”{} No.", "他说“问题@problem。”{}不@No。"),
        ("A “problem”{} came.", "Un « problème@problem »{} vint@came."),
    ],
)
def test_a_note_sign_follows_its_punctuation(format, sign, source, translation):
    expected = translation.format(sign)
    for word in ("problem", "said", "No", "came"):
        expected = expected.replace(f"@{word}", "")
    assert markup(source.format(sign), format, saying(translation.format(""))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "See page <a>7</a> now",
        "Pay $<b>7</b> now",
        "Get 1.<b>7</b> now",
        "All:<b>7</b> files",
        "见第<a>7</a>页",
    ],
)
def test_a_number_in_the_sentence_is_no_note_sign(text):
    assert "7" in passages(text, "html")[0]
