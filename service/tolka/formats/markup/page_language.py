"""The attributes in which a page states its language. Browsers hyphenate and read aloud by them."""

import re
from collections.abc import Iterator, Sequence

from babel import Locale, UnknownLocaleError

_LANGUAGE = ("lang", "xml:lang")


class PageLanguage:
    def __init__(self, target_lang: str) -> None:
        base, *rest = re.findall(r"[A-Za-z\d]+", target_lang) or [""]
        subtags = (each.upper() if len(each) == 2 else each.title() for each in rest)
        self.tag = "-".join([base.lower(), *subtags])
        self._old = ""  # what the root states

    def edits(
        self, name: str, attributes: Sequence[re.Match[str]]
    ) -> Iterator[tuple[int, int, str]]:
        """For one start tag. An element that names another language than the page keeps it."""
        stated = {each["name"].lower(): each for each in attributes if each["value"] is not None}
        for attribute in (stated[key] for key in _LANGUAGE if key in stated):
            value = attribute["value"].strip("\"'").lower()
            if name in ("html", "body") or (value and value == self._old):
                self._old = self._old or value
                yield from _set(attribute, self.tag)
        if name != "html":
            return
        direction = self.direction
        if "dir" in stated and direction and "auto" not in stated["dir"]["value"]:
            yield from _set(stated["dir"], direction)
        missing = f' lang="{self.tag}"' * ("lang" not in stated)
        missing += ' dir="rtl"' * (direction == "rtl" and "dir" not in stated)
        if missing:
            yield len("<html"), len("<html"), missing

    @property
    def direction(self) -> str | None:
        try:
            return Locale.parse(self.tag, sep="-").text_direction
        except (ValueError, UnknownLocaleError):
            return None


def _set(attribute: re.Match[str], value: str) -> Iterator[tuple[int, int, str]]:
    old = attribute["value"]
    if not re.search(r"[{<]", old):  # a template fills it in
        quote = old[0] if old.startswith(("'", '"')) else ""
        yield *attribute.span("value"), quote + value + quote
