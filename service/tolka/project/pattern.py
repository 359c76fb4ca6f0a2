"""`-o PATTERN`: where the translation of each file goes."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePath

from tolka.errors import TolkaError

_FIELD = re.compile(r"\{(\w*)\}")
_MATCHES = {"path": ".+", "dir": ".*", "stem": "[^/]+", "ext": r"\.[^/.]+", "lang": ""}


def is_pattern(output: str) -> bool:
    return any(name in _MATCHES for name in _FIELD.findall(output))


@dataclass(frozen=True)
class Pattern:
    text: str

    def check(self, languages: list[str]) -> None:
        for name in _FIELD.findall(self.text):
            if name not in _MATCHES:
                known = ", ".join(f"{{{each}}}" for each in sorted(_MATCHES))
                raise TolkaError(f"-o has no field {{{name}}}. There are: {known}.", "bad_output")
        if len(languages) > 1 and "{lang}" not in self.text:
            raise TolkaError("With several languages, -o needs {lang} in it.", "bad_output")

    def output(self, below: PurePath, language: str) -> Path:
        """`below` is the file's path below the folder that was given."""
        values = {
            "lang": language,
            "path": str(below),
            "dir": str(below.parent),
            "stem": below.stem,
            "ext": below.suffix,
        }
        return Path(_FIELD.sub(lambda field: values[field[1]], self._text))

    def matcher(self, language: str) -> re.Pattern[str]:
        """Matches the absolute path of any output. `language` is a regular expression."""
        pieces = _FIELD.split(os.path.abspath(self._text))  # noqa: PTH100  (it removes `..`)
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = (_MATCHES[name] or f"({language})" for name in pieces[1::2])
        return re.compile("".join(pieces).replace("/.*/", "/(?:.*/)?"), re.DOTALL)

    @property
    def _text(self) -> str:
        return self.text.replace(".{ext}", "{ext}")  # people write it with and without the dot
