import pytest

from tolka.text.day_periods import changed_times, swaps_day_period


@pytest.mark.parametrize(
    ("source", "translation", "language", "changed"),
    [
        ("Come at 4:10 PM.", "Komm um 16:10 Uhr.", "de", []),
        ("Come at 4:10 PM.", "Komm um 4:10 Uhr nachmittags.", "de", []),
        ("Come at 4:10 PM.", "Komm um 4:10 Uhr.", "de", ["16:10"]),
        ("Come at 4 p.m.", "Venez à 4 h du matin.", "fr", ["16:00"]),
        ("Come at 12:20 AM.", "Venez à 12 h 20.", "fr", ["0:20"]),
        ("Come at 12:20 PM.", "Venez à 12 h 20.", "fr", []),
        ("Come at 9 AM.", "晚上9点来。", "zh", ["9:00"]),
        ("Take 4 of the 16 apples.", "Nimm 4 der 16 Äpfel.", "de", []),
    ],
)
def test_times_that_are_twelve_hours_off(source, translation, language, changed):
    assert list(map(str, changed_times(source, translation, "en", language))) == changed


@pytest.mark.parametrize(
    ("translation", "language", "swapped"),
    [
        ("Nous partons le soir.", "fr", False),
        ("Nous partons le matin.", "fr", True),
        ("Nous partons.", "fr", False),
        ("Nous partons le matin.", "tlh", False),  # a language that CLDR does not describe
    ],
)
def test_the_evening_that_became_a_morning(translation, language, swapped):
    assert swaps_day_period("We leave in the evening.", translation, "en", language) == swapped
