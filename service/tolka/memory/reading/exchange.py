"""TMX, XLIFF 1.2 and XLIFF 2, in which translation tools exchange their work."""

from collections.abc import Mapping
from pathlib import PurePath

from bs4.dammit import EncodingDetector

from tolka.formats.encoding import decode
from tolka.formats.locales.xliff import NEEDS_REVIEW
from tolka.formats.syntax.inline_codes import original_text
from tolka.formats.syntax.xml_tree import XmlStream
from tolka.memory.reading.parallel_text import (
    FUZZY,
    UNTRANSLATED,
    ParallelText,
    bad_data,
    closeness,
)

_FAULTS = {  # by the state of an XLIFF target
    "new": UNTRANSLATED,
    "needs-translation": UNTRANSLATED,
    "needs-adaptation": FUZZY,
    "needs-l10n": FUZZY,
    "needs-review-adaptation": FUZZY,
    "needs-review-l10n": FUZZY,
    "needs-review-translation": FUZZY,
}


def read_tmx(content: bytes, name: PurePath, text: ParallelText) -> None:
    stated = ""
    for element in _open(content, "tmx").find("header", "tu"):
        if element.name == "header":
            stated = element.get("srclang")
            continue
        segments = {
            variant.get("xml:lang") or variant.get("lang"): variant.child("seg")
            for variant in element.children("tuv")
        }
        target = _closest(segments, text.target_lang)
        others = {code: segment for code, segment in segments.items() if code != target}
        if text.source_lang != "auto":
            source = _closest(others, text.source_lang)
        else:
            original = (element.get("srclang") or stated).lower()
            source = max(others, key=lambda code: code.lower() == original, default=None)
        if source is not None and target is not None:
            text.add(original_text(segments[source]), original_text(segments[target]))
        else:
            text.skip_languages(segments)


def read_xliff(content: bytes, name: PurePath, text: ParallelText) -> None:
    source_code = target_code = ""
    for unit in _open(content, "xliff").find("trans-unit", "unit", tags=("xliff", "file")):
        if unit.name in ("xliff", "file"):
            if unit.name == "xliff":
                root = unit
            source_code = unit.get("source-language") or root.get("srcLang")
            target_code = unit.get("target-language") or root.get("trgLang")
            continue
        if unit.get("restype") == "x-gettext-domain-header":
            continue
        data = [each for parent in unit.children("originalData") for each in parent.children()]
        originals = {each.get("id"): original_text(each) for each in data}
        for segment in unit.children("segment") or [unit]:
            source, target = segment.child("source"), segment.child("target")
            get = target.get if target else lambda name: ""
            codes = source_code, target_code or get("xml:lang")
            sides = original_text(source, originals), original_text(target, originals)
            fault = _FAULTS.get(get("state"))
            if "fuzzy" in get("state-qualifier"):
                fault = FUZZY
            if (segment.get("state"), segment.get("subState")) == ("translated", NEEDS_REVIEW):
                fault = FUZZY
            if segment.get("state") == "initial":
                fault = UNTRANSLATED
            if _are_wanted(*codes, text):
                text.add(*sides, fault)
            elif _are_wanted(*codes[::-1], text):
                text.add(*sides[::-1], fault)
            else:
                text.skip_languages(codes)


def _closest(segments: Mapping[str, object], wanted: str) -> str | None:
    code = max(segments, key=lambda code: closeness(code, wanted), default="")
    return code if closeness(code, wanted) else None


def _are_wanted(source: str, target: str, text: ParallelText) -> bool:
    """A language that the file does not state is taken to be the wanted one."""
    return bool(
        (not source or text.source_lang == "auto" or closeness(source, text.source_lang))
        and (not target or closeness(target, text.target_lang))
    )


def _open(content: bytes, root: str) -> XmlStream:
    source = decode(content, EncodingDetector.find_declared_encoding(content))[0].lstrip()
    stream = XmlStream(source, "external")
    if stream.root != root:
        raise bad_data(f"The file is not {root.upper()}: it does not start with <{root}>.")
    return stream
