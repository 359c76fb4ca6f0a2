"""Whether a translation has moved a time of day between morning and evening.

Each language's words for the parts of the day come from CLDR.
"""

from dataclasses import dataclass
from functools import lru_cache

import regex
from babel import Locale, UnknownLocaleError

from tolka.results import Span
from tolka.text.words import pattern

_TIME = pattern(r"""(?i)
    (?<![\d.,:]) (?P<hour>[01]?\d | 2[0-3])
    (?: (?: (?P<colon>:) | \. | \ ?h\ ? ) (?P<minute>[0-5]\d) )? (?! [.,:]?\d )
    (?: \s? (?P<half>[ap]) (?: m\b | \.\ ?m\b (?:\.(?!$))? ) )?
""")
_MAY_BE_CERTAIN = pattern(r"\d (?: : | \s?[apAP] )")
_REACH = 30  # characters from a time to the word that says which half of the day it is in


@dataclass(frozen=True)
class Time:
    span: Span
    hour: int  # 0 to 23
    minute: int
    is_certain: bool  # `4 pm` and `16:00` are, while `4` may be any number

    def __str__(self) -> str:
        return f"{self.hour}:{self.minute:02}"


def changed_times(source: str, translation: str, source_lang: str, target_lang: str) -> list[Time]:
    """The source's times that the translation has only twelve hours off."""
    if not _MAY_BE_CERTAIN.search(source):
        return []
    certain = [time for time in find_times(source, source_lang) if time.is_certain]
    if not certain:
        return []
    written = {(time.hour, time.minute) for time in find_times(translation, target_lang)}
    return [
        time
        for time in certain
        if (time.hour, time.minute) not in written
        and ((time.hour + 12) % 24, time.minute) in written
    ]


def swaps_day_period(source: str, translation: str, source_lang: str, target_lang: str) -> bool:
    """Whether one text speaks only of the morning, and the other only of the later day."""
    before = {found.lastgroup for found in _periods(source_lang).finditer(source.lower())}
    if len(before) != 1:
        return False
    after = {found.lastgroup for found in _periods(target_lang).finditer(translation.lower())}
    return len(after) == 1 and after != before


def find_times(text: str, language: str) -> list[Time]:
    times = []
    for found in _TIME.finditer(text):
        hour, minute = int(found["hour"]), int(found["minute"] or 0)
        is_certain = bool(found["half"] or (found["colon"] and hour > 12))
        if 1 <= hour <= 12 and (
            half := found["half"] or _nearest_half(text, found.span(), language)
        ):
            hour = hour % 12 + 12 * (half.lower() == "p")
        times.append(Time(found.span(), hour, minute, is_certain))
    return times


def _nearest_half(text: str, time: Span, language: str) -> str | None:
    start, end = time
    words = _periods(language).finditer(text.lower(), max(start - _REACH, 0), end + _REACH)
    nearest = min(words, key=lambda w: max(w.start() - end, start - w.end()), default=None)
    return nearest.lastgroup if nearest else None


@lru_cache(maxsize=256)
def _periods(language: str) -> regex.Pattern[str]:
    """The group `a` matches the language's words for the morning, and `p` those for later."""
    try:
        contexts = [*Locale.parse(language.partition("-")[0]).day_periods.values()]
    except UnknownLocaleError:
        contexts = []
    names = {each for widths in contexts for each in widths.get("wide", {}).items()}

    def words(*periods: str) -> str:
        found = sorted(name.lower() for key, name in names if key.startswith(periods))
        return "|".join(map(regex.escape, found)) or "(?!)"

    return regex.compile(f"(?P<a>{words('morning')})|(?P<p>{words('afternoon', 'evening')})")
