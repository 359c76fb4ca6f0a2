"""Looks up DrawingML's properties along a chain of elements, in which the nearest holds."""

import re
from collections.abc import Iterable

from tolka.formats.syntax.xml_tree import Element

Chain = Iterable[Element | None]

_EMU_PER_POINT = 12_700
_NUMBER = re.compile(r"(-?[0-9]{1,14}(?:\.[0-9]{1,14})?)(%?)")


def children(chain: Chain, *names: str) -> list[Element]:
    return [child for each in chain if each for child in each.children(*names)]


def stated(chain: Chain, name: str) -> str:
    return next((value for each in chain if each and (value := each.get(name))), "")


def is_set(chain: Chain, name: str) -> bool:
    return stated(chain, name) in ("1", "true")


def number(chain: Chain, name: str, default: float = 0) -> float:
    """Strict documents write `90%` for 90000."""
    match = _NUMBER.fullmatch(stated(chain, name))
    return float(match[1]) * (1000 if match[2] else 1) if match else default


def fraction(chain: Chain, name: str, default: float = 0) -> float:
    return number(chain, name, default * 100_000) / 100_000


def points(chain: Chain, name: str, default: float = 0) -> float:
    return number(chain, name, default * _EMU_PER_POINT) / _EMU_PER_POINT
