"""What `msgmerge` does to entries when a catalogue follows its template."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tolka.errors import TolkaError
from tolka.formats.document import Document, Unit
from tolka.formats.locales.po import entry_units
from tolka.formats.syntax.po_syntax import Entry, entries, flags, has_printf_flag, line_end
from tolka.formats.syntax.po_writing import Style, style_of
from tolka.formats.template import fill, splice

_LINE = r"(?<![^\r\n])[ \t]*+{}[^\r\n]*+(?:\r\n?|\n)?"
_COMMENTS = re.compile(f"(?:{_LINE.format('#')})++")
_FROM_CODE = re.compile(_LINE.format("#[.:]"))  # comments that xgettext writes
_BY_TRANSLATOR = re.compile(f"(?:{_LINE.format('#(?![.:,|])')})*+")
_FLAGS = re.compile(_LINE.format("#,"))
_PREVIOUS = re.compile(_LINE.format(r"#\|"))
_OBSOLETE = re.compile(r"(?<![^\r\n])([ \t]*+)#~(\|)? ?")


def carry_over(old: str, new: str, language: str) -> str:
    """The translator's entry, with today's spelling of its source and comments from the code."""
    if old and not new:  # a header, which the source lacks
        return old + line_end(old) * 2
    if not old:
        return old
    theirs, ours = next(entries(old)), next(entries(new))
    if any(theirs.strings.get(key) != ours.strings.get(key) for key in ("msgid", "msgid_plural")):
        old = _with_source(old, theirs, new, ours)
    if (from_code := _FROM_CODE.findall(new)) == _FROM_CODE.findall(old):
        return old
    old = _FROM_CODE.sub("", old)
    notes = _BY_TRANSLATOR.match(old)
    at = notes.end() if notes else 0
    return old[:at] + "".join(from_code) + old[at:]


def obsolete_units(source: str) -> Iterator[Unit]:
    """The `#~` entries. Lines that do not make up entries are one unit with no key."""
    for comments in _COMMENTS.finditer(source) if "#~" in source else ():
        if not (marks := list(_OBSOLETE.finditer(comments[0]))):
            continue
        start, last = comments.start(), marks[-1].end()
        block = comments[0][:last] + re.split(r"[\r\n]", comments[0][last:])[0]
        bare = _OBSOLETE.sub(lambda m: ("#|" if m[2] else "").ljust(len(m[0])), block)
        try:
            units = list(entry_units(list(entries(bare)), bare))
        except TolkaError:
            units = []
        if not units or any(unit.state == "header" for unit in units):
            units = [Unit(None, None, "", text=block, span=(0, len(block)))]
        for unit, following in zip(units, [*units[1:], None], strict=True):
            first, end = unit.span[0], unit.span[1] if following else len(block)
            first = len(block[:first].rstrip("#~| \t"))  # with the mark of its first line
            yield unit._replace(span=(start + first, start + end))


def revived(source: str, units: Iterable[Unit]) -> str:
    """With these obsolete entries as messages again."""

    def revive(entry: str) -> str:
        entry = _OBSOLETE.sub(lambda match: "#| " if match[2] else "", entry)
        return _respelled(entry, style)

    style = style_of(source)
    edits = [(*unit.span, revive(source[slice(*unit.span)])) for unit in units]
    return fill(splice(source, edits), [])


def with_obsolete(source: str, translation: Document, gone: Sequence[Unit]) -> str:
    """`source`, with its translation's obsolete entries in place of its own.

    The units of the translation that are `gone` become obsolete too, unless they are empty.
    """
    style = style_of(translation.text, source)._replace(newline=line_end(source))
    filled = (unit for unit in gone if unit.passages and (unit.text.strip("\n") or unit.cleared))
    ending = [(unit.span, _as_obsolete(translation.raw(unit), style)) for unit in filled]
    ending += [(unit.span, translation.raw(unit)) for unit in obsolete_units(translation.text)]
    edits = []
    for unit in obsolete_units(source):
        start, end = unit.span
        while start and source[start - 1].isspace():
            start -= 1
        edits.append((start, end, ""))
    source = fill(splice(source, edits), [])
    if not ending:
        return source
    texts = [re.sub(r"\r\n?|\n", style.newline, text) for _, text in sorted(ending)]
    return (style.newline * 2).join([source.rstrip(), *texts]).lstrip() + style.newline


def rewrapped(template: Document, translation: Document) -> dict[int, str]:
    """Each entry of a template that is wrapped in another way than its translation, by index."""
    style = style_of(template.text)
    if style.wraps == style_of(translation.text, template.text).wraps:
        return {}
    style = style._replace(wraps=not style.wraps)
    units = ((i, unit) for i, unit in enumerate(template.units) if unit.state != "header")
    return {index: _respelled(template.raw(unit), style) for index, unit in units}


def _with_source(old: str, theirs: Entry, new: str, ours: Entry) -> str:
    """`msgfmt` wants a line feed at either end of a translation just where its source has one."""
    style, msgid = style_of(old + line_end(old) + new), ours.strings["msgid"]
    style = style._replace(newline=line_end(old))
    marks = ["fuzzy"] * ("fuzzy" in flags(theirs, old))
    marks += (flag for flag in flags(ours, new) if flag != "fuzzy")
    lines = [f"#, {', '.join(marks)}"] if marks else []
    lines += (new[slice(*span)] for key, span in ours.spans.items() if key not in ours.forms)
    for form in theirs.forms:
        text = fitted = theirs.strings[form]
        if text.startswith("\n") != msgid.startswith("\n"):
            fitted = "\n" + fitted if msgid.startswith("\n") else fitted.lstrip("\n")
        if text.endswith("\n") != msgid.endswith("\n"):
            fitted = fitted + "\n" if msgid.endswith("\n") else fitted.rstrip("\n")
        is_same = fitted == text or not text
        spelled = style.field(form, fitted, has_printf_flag(ours, new))
        lines.append(old[slice(*theirs.spans[form])] if is_same else spelled)
    comments = _PREVIOUS.sub("", _FLAGS.sub("", _comments(old, theirs)))
    return comments + style.newline.join(lines)


def _as_obsolete(entry: str, style: Style) -> str:
    entry = _respelled(_FROM_CODE.sub("", entry), style, "#~ ")
    return _PREVIOUS.sub(lambda match: match[0].replace("#|", "#~|", 1), entry)


def _respelled(text: str, style: Style, prefix: str = "") -> str:
    entry = next(entries(text))
    is_printf = has_printf_flag(entry, text)
    style = style._replace(wraps=style.wraps and "no-wrap" not in flags(entry, text))
    fields = (style.field(key, value, is_printf, prefix) for key, value in entry.strings.items())
    return _comments(text, entry) + style.newline.join(fields)


def _comments(text: str, entry: Entry) -> str:
    return text[: min(entry.spans.values())[0]].rstrip(" \t")
