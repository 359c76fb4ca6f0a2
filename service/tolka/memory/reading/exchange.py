"""TMX, XLIFF and the like, in which translation tools exchange their work."""

from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath

from bs4.dammit import EncodingDetector

from tolka.formats import read
from tolka.formats.encoding import decode
from tolka.formats.syntax.inline_codes import original_text
from tolka.formats.syntax.xml_tree import XmlStream
from tolka.memory.reading.parallel_text import (
    MAX_FILE_SIZE,
    ParallelText,
    bad_data,
    closeness,
)
from tolka_model.checkpoints.tags import standard_tag, without_region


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


def tmx_languages(content: bytes) -> tuple[str, list[str]]:
    """The source language and the others, each in its commonest variant."""
    stated, counts = None, Counter[str]()
    for element in _open(content, "tmx").find("header", "tu"):
        stated = stated or standard_tag(element.get("srclang")[:64])  # None for `*all*`
        codes = (each.get("xml:lang") or each.get("lang") for each in element.children("tuv"))
        counts.update(code[:64] for code in codes)
    variants: dict[str, str] = {}
    for tag in filter(None, (standard_tag(code) for code, _ in counts.most_common())):
        variants.setdefault(without_region(tag), tag)
    if len(variants) < 2:
        raise bad_data("The file has no segment in two languages. Regional variants count as one.")
    language = without_region(stated or "en")
    source = variants.pop(language if language in variants else next(iter(variants)))
    return source, list(variants.values())


def read_xliff(content: bytes, name: PurePath, text: ParallelText) -> None:
    _open(content, "xliff")  # an entity would end up in a translation as its name
    read_bilingual(content, name, text)


def read_bilingual(content: bytes, name: PurePath, text: ParallelText) -> None:
    """A file of any format that holds each source beside its translation. It serves both ways."""
    for unit in read(content, name.name, max_size=MAX_FILE_SIZE).units:
        if unit.state == "header":
            continue
        if _are_wanted(*unit.languages, text):
            text.add_unit(unit)
        elif _are_wanted(*unit.languages[::-1], text):
            text.add_unit(unit, backwards=True)
        else:
            text.skip_languages(unit.languages)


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
