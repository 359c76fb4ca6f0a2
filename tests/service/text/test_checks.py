"""Numbers, loops, lengths and holes."""

import pytest

from tolka.adapters.encoder_decoder.habits import T5
from tolka.adapters.encoder_decoder.spelling import fill_holes
from tolka.text.loops import find_loop, settled_length
from tolka.text.numbers import changed_numbers, invents_number
from tolka.text.plausibility import breaks_off, is_copy, is_implausible_length
from tolka.text.warnings import TRUNCATED, summarised
from tolka.text.words import HOLE


@pytest.mark.parametrize(
    ("source", "translation", "changed"),
    [
        ("1,234,567.80 and 3.5", "3,5 und 1.234.567,80", []),
        ("12,500 cars", "12\u202f500 voitures", []),
        ("by 5:30 pm or 9 a.m.", "bis 17.30 Uhr oder 9:00 Uhr", []),
        ("3 cats", "drei Katzen", []),
        ("twenty-five cats", "25 Katzen", []),
        ("3万人", "30,000 people", []),
        ("45 days", "٤٥ يوما", []),
        ("£40 or 7 €", "40 Pfund oder 7 Euro", []),
        ("3 cats", "4 Katzen", ["3"]),
        ("1.5 kg", "15 kg", ["1.5"]),
        ("0.05 g", "0,5 g", ["0.05"]),
        ("in 1984 and 2001", "1984", ["2001"]),
        ("7,300,250.10", "7.300,250.10", ["7,300,250.10"]),
        ("1,200 cars", "12.000 Autos", ["1,200"]),
        ("£40 or $7", "40 Euro oder 7 Dollar", ["£40"]),
    ],
)
def test_numbers(source, translation, changed):
    assert [source[a:b] for a, b in changed_numbers(source, translation, "de")] == changed


@pytest.mark.parametrize(
    ("text", "source", "without"),
    [
        ("Brot Brot", "bread", "Brot"),
        ("Es ist sehr, sehr, sehr gut.", "It is good.", "Es ist sehr gut."),
        ("Er ging in die Stadt in die Stadt.", "He went to town.", "Er ging in die Stadt."),
        ("我们我们我们走", "We go", "我们走"),
        ("Ja, ja", "Yes, that is true.", "Ja"),
        ("Brot. Brot.", "Bread.", "Brot."),
        ("Anmelden/Anmelden", "Sign in/Sign up", None),
        ("Nous nous levons.", "We get up.", None),
        ("nein, nein, nein", "no, no, no", None),
        ("谢谢", "Thanks", None),
        ("1 000 000 000 Sterne", "a billion stars", None),
    ],
)
def test_loops(text, source, without):
    loop = find_loop(text, source)
    assert (loop and text[: loop.surplus[0]] + text[loop.surplus[1] :]) == without


@pytest.mark.parametrize(
    ("text", "settled"),
    [
        ("Das Haus ist kl", "Das Haus ist"),
        ("Er ging in die Stadt in die ", "Er ging in die Stadt"),
        (f"Die {HOLE}ra ist vorbei", "Die"),
        ("Ja ja ja und dann ", "Ja"),
    ],
)
def test_what_is_settled(text, settled):
    assert text[: settled_length(text, "Some source")] == settled


def test_lengths_allow_for_the_script():
    english = "The committee will meet again next week to discuss the budget for the new library."
    assert not is_implausible_length(english, "委员会下周将再次开会讨论新图书馆的预算。")
    assert not is_implausible_length("OK", "In Ordnung")
    assert is_implausible_length(english, "Der Ausschuss tagt.")
    assert is_implausible_length("Soup", english)


def test_a_sentence_that_breaks_off():
    source = "We walked along the river until we came to the old mill by the bridge."
    assert breaks_off(source, "Wir gingen am Fluss entlang, bis wir zur alten")
    assert not breaks_off(source, "Wir gingen am Fluss entlang bis zur Mühle.")


def test_invented_numbers():
    assert invents_number("The season began in room 12.", "Die Saison 2010 begann in Raum 12.")
    assert not invents_number("Twenty-one of 1,500 came.", "21 von 1 500 kamen.")
    assert not invents_number("It ended 3-0 for 1,500 fans.", "Es endete 3:0 für 1 500 Fans.")


LOOKALIKES = """
    decide separate maybe may march tender often fortune thirsty fifa janitor febrile augment
    octopus novel nile secondary network weight doublet quarterback tennis sixpence
"""


@pytest.mark.parametrize("word", LOOKALIKES.split())
def test_a_word_that_only_looks_like_a_number_hides_no_invented_one(word):
    assert invents_number(f"They say {word} here.", "Sie sagen hier 2010.")


NUMBER_WORDS = """
    two, Sixes, twelfth, thirteen, eighteenth, forty, the nineties, twentieth, tenfold, thirds,
    hundreds, millionth, doubled, centuries, a fortnight, May, in may, march 3, Sept., DECEMBER,
    the 90s, 5k, 3 o’clock
"""


@pytest.mark.parametrize("words", [each.strip() for each in NUMBER_WORDS.split(",")])
def test_a_number_in_words_may_become_digits(words):
    assert not invents_number(f"It was {words} then.", "Es war damals 15.")


def test_only_whole_words_name_a_currency_or_a_myriad():
    assert changed_numbers("Il coûte £40.", "It costs 40, and is pounding.", "en")
    assert invents_number("But we met.", "하지만 우리는 2010년에 만났다.")
    assert changed_numbers("But 300 came.", "하지만 30명이 왔다.", "ko")
    assert not changed_numbers("30,000,000 came.", "来了3千万人。", "zh")


def test_a_copied_name_is_no_fault():
    assert not is_copy("New York City", "New York City")
    assert is_copy("We like the city", "We like the city.")
    assert is_copy("Page X1 of X2", "Page X1 of X2")
    assert is_copy("Rated by 1,200 users", "Rated by 1200 users")
    assert not is_copy("Bank of America", "Bank of America")


@pytest.mark.parametrize(
    ("language", "holed", "filled"),
    [
        ("de", "_ltere _ltanker, Laden-_ffnung", "Ältere Öltanker, Laden-Öffnung"),
        ("fr-CA", "_ sa s_ur na_ve", "À sa sœur naïve"),
        ("ro", "_i _ara", "Și Țara"),
        ("de", "_xyz", "_xyz"),
        ("fi", "_ffnen", "_ffnen"),
    ],
)
def test_holes(language, holed, filled):
    text = holed.replace("_", HOLE)
    assert fill_holes(text, T5.stems(language), str.isascii) == filled.replace("_", HOLE)


def test_a_letter_that_the_model_can_write_fills_no_hole():
    text = f"{HOLE}nderung {HOLE}ffnung"
    assert (
        fill_holes(text, T5.stems("de"), lambda letter: letter == "Ä") == f"{HOLE}nderung Öffnung"
    )


def test_many_warnings_of_a_kind_are_counted():
    warnings = summarised([TRUNCATED.about(f"Line {n % 50}") for n in range(100)])
    assert len(warnings) == 21
    assert warnings[-1].message.startswith("30 more")
