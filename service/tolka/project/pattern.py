"""`-o PATTERN`: where the translation of each file goes."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from tolka.errors import TolkaError
from tolka.project import android

_FIELD = re.compile(r"\{(\w*)\}")
_MATCHES = {"path": ".+", "dir": ".*", "stem": "[^/]+", "ext": r"\.[^/.]+"}
_ANY_LANGUAGE = {
    "lang": r"[a-z]{2}(?:[-_][A-Za-z0-9]{2,4}){0,2}",
    "android": android.ANY_QUALIFIER,
}
_NAMES = sorted(_MATCHES | _ANY_LANGUAGE)


def is_pattern(output: str) -> bool:
    return any(name in _NAMES for name in _FIELD.findall(output))


@dataclass(frozen=True)
class Pattern:
    text: str

    @property
    def has_language(self) -> bool:
        return any(name in _ANY_LANGUAGE for name in _FIELD.findall(self.text))

    def check(self, languages: list[str]) -> None:
        for name in _FIELD.findall(self.text):
            if name not in _NAMES:
                known = ", ".join(f"{{{each}}}" for each in _NAMES)
                raise TolkaError(f"-o has no field {{{name}}}. There are: {known}.", "bad_output")
        if len(languages) > 1 and not self.has_language:
            raise TolkaError("With several languages, -o needs {lang} in it.", "bad_output")

    def output(self, below: PurePath, language: str) -> Path:
        """`below` is the file's path below the folder that was given."""
        values = {
            "lang": language,
            "android": android.qualifier(language),
            "path": str(below),
            "dir": str(below.parent),
            "stem": below.stem,
            "ext": below.suffix,
        }
        return Path(_FIELD.sub(lambda field: values[field[1]], self._text))

    def matcher(self, languages: Sequence[str] = ()) -> re.Pattern[str]:
        """Matches the absolute path of any output in these languages, or in any of two letters."""
        spelled = {"lang": languages, "android": map(android.qualifier, languages)}
        groups = {
            name: f"({'|'.join(map(re.escape, names)) or _ANY_LANGUAGE[name]})"
            for name, names in spelled.items()
        }
        pieces = _FIELD.split(os.path.abspath(self._text))  # noqa: PTH100  (it removes `..`)
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = ((_MATCHES | groups)[name] for name in pieces[1::2])
        return re.compile("".join(pieces).replace("/.*/", "/(?:.*/)?"), re.DOTALL)

    @property
    def _text(self) -> str:
        return self.text.replace(".{ext}", "{ext}")  # people write it with and without the dot
