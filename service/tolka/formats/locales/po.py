"""gettext catalogues. Empty translations are filled in and marked fuzzy; no other line changes."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tolka.formats.document import Place, State, Unit, describe_place, place_after
from tolka.formats.locales import message, mnemonics
from tolka.formats.locales.language import base_language, target_tag
from tolka.formats.locales.plurals import (
    PluralRule,
    has_more_placeholders,
    stated_rule,
    usual_rule,
    with_count,
)
from tolka.formats.syntax.po_syntax import (
    Entry,
    entries,
    flags,
    has_printf_flag,
    is_guess,
    line_end,
)
from tolka.formats.syntax.po_writing import Style, style_of
from tolka.formats.template import Edit, Part, Template, join, splice, then
from tolka.languages.detector import shared_detector

_CHARSET = r"charset=([\w-]{1,30})"
_BEFORE = re.compile(r"\s*+(?:(?:#[^\r\n]*+\s*+)*#~[^\r\n]*+\s*+)?")  # with obsolete entries
_PREVIOUS = re.compile(r"^#\|.*\n", re.MULTILINE)
_NOTE = re.compile(r"^#\. *+([^\r\n]*+)", re.MULTILINE)


class Message(NamedTuple):
    context: str | None
    sources: list[str]  # the singular, and the plural if there is one
    forms: list[str]
    is_fuzzy: bool = False


def declared_charset(content: bytes) -> str | None:
    match = re.search(rf"(?m)(?:^|\r)[^#\r\n]*?{_CHARSET}".encode(), content)  # in no comment
    return match[1].decode() if match else None


def read(source: str, template: Template) -> Part:
    found = list(entries(source))
    units = list(entry_units(found, source))
    template.units, template.is_bilingual = units.copy(), True
    if not any(entry.is_header for entry in found):  # a place for that of a translation
        template.units.insert(0, Unit("", "", "", "", "header", basis="\0\0"))
    if not template.target_lang:
        return source
    style = style_of(source)
    headers = [entry for entry in found if entry.is_header]  # one for each `domain`
    messages = [entry for entry in found if not entry.is_header]
    header_text = headers[0].strings["msgstr"] if headers else ""
    if headers:
        template.place = place_after(1, source[: headers[0].spans["msgid"][0]])
    template.has_translations = any(each.strings[form] for each in messages for form in each.forms)
    language, rule = _language_and_rule(header_text, messages, template)
    signs = mnemonics.signs_in(entry.strings["msgid"] for entry in messages)

    def read_message(text: str) -> Part:
        return mnemonics.read(text, template, signs) or message.read(text, template)

    edits: list[Edit] = []
    line: Place = 1
    done = 0
    for entry, unit in zip(found, units, strict=True):
        if entry.is_header:
            continue
        start = entry.spans["msgid"][0]
        line, done = place_after(line, source[done:start]), start
        template.place = describe_place(line)  # a name, since `\n` in a message is no new line
        if is_guess(entry, source):
            template.warn(
                "stale_translation",
                f"The fuzzy translation of “{entry.strings['msgid'][:60]}” was made for another "
                "message. Correct it, or replace it with --update.",
            )
        with (
            template.reading_section(note=unit.note),
            template.reading_printf(_is_printf(entry, source)),
        ):
            edits += _fill_in(entry, source, rule, style, read_message, template)
    has_plurals = any("msgid_plural" in entry.strings for entry in messages)
    if not headers and edits and has_plurals and rule.count != 2:
        text = f"Content-Type: text/plain; charset=UTF-8\nPlural-Forms: {rule.header}\n"
        added = style.newline.join(['msgid ""', style.field("msgstr", text), "", ""])
        edits.insert(0, (0, 0, added))
    if edits or not source.isascii():  # the charset may change even so
        fields = {"Language": language, "Plural-Forms": rule.header} if edits else {}
        for header in headers:
            edits += _update_header(header, fields, has_plurals, style)
    return splice(source, edits)


def message_units(messages: Sequence[Message]) -> Iterator[Unit]:
    """What PO and MO files have in common."""
    header = next((each.forms[0] for each in messages if not each.sources[0]), "")
    stated = _stated(header)
    rule = stated_rule(stated.get("Plural-Forms", ""))
    singular = rule.singular if rule else 0
    for context, sources, forms, is_fuzzy in messages:
        key = sources[0] if context is None else f"{context}|{sources[0]}"
        source, target, plural = sources[-1], forms[-1], None
        if len(sources) > 1 and singular is not None and singular < len(forms):
            source, target, plural = sources[0], forms[singular], (source, target)
            if has_more_placeholders(target, source):  # `%d файл` for `One file`, and for 21
                source = with_count(source, sources[-1])
        state: State = "fuzzy" if is_fuzzy else "translated" if any(forms) else "untranslated"
        state = state if sources[0] else "header"
        languages = "", stated.get("Language", "")
        yield Unit(key, key, source, target, state, plural=plural, languages=languages)


def entry_units(found: Sequence[Entry], source: str) -> Iterator[Unit]:
    """Each spans its entry with the comments."""
    messages, done = [_message(entry, source) for entry in found], 0
    for entry, each, unit in zip(found, messages, message_units(messages), strict=True):
        before = _BEFORE.match(source, done)
        start = min(before.end() if before else done, entry.start)
        done = entry.spans[entry.forms[-1]][1]
        cleared = _cleared(entry, source, start) if is_guess(entry, source) else None
        sources = each.sources[0], entry.strings.get("msgid_plural", "")
        notes = each.context, *_NOTE.findall(source, start, entry.spans["msgid"][0])
        yield unit._replace(
            note="\n".join(filter(None, notes)),
            passages=() if entry.is_header else sources,
            is_open=not entry.is_header and (cleared is not None or not all(each.forms)),
            span=(start, done),
            text="" if cleared else "\n".join(each.forms),
            basis="\0".join(["" if each.context is None else f"{each.context}|", *sources]),
            cleared=cleared,
        )


def _message(entry: Entry, source: str) -> Message:
    strings = entry.strings
    return Message(
        strings.get("msgctxt"),
        [strings[keyword] for keyword in ("msgid", "msgid_plural") if keyword in strings],
        [strings[form] for form in entry.forms],
        entry.flags is not None and "fuzzy" in source[slice(*entry.flags)],
    )


def _cleared(entry: Entry, source: str, start: int) -> str:
    head = _PREVIOUS.sub("", source[start : entry.spans[entry.forms[0]][0]])
    return head + line_end(source).join(f'{form} ""' for form in entry.forms)


def _stated(header: str) -> dict[str, str]:
    return dict(re.findall(r"^(Language|Plural-Forms): *+(.*)", header, re.MULTILINE))


def _language_and_rule(
    header: str, messages: list[Entry], template: Template
) -> tuple[str, PluralRule]:
    """What the translated file's header should state."""
    stated = _stated(header)
    locale = target_tag(template, "_")

    language = re.split("[-_@. ]", stated.get("Language", ""))[0].lower()
    if language not in ("", base_language(locale)):
        if not template.has_translations:
            return locale, usual_rule(locale)  # the source language's catalogue, as a template
        template.warn(
            "language_mismatch",
            f"The file has translations into {stated['Language']}, which are kept beside new ones "
            f"into {locale}.",
        )
    elif not language and locale and _is_in_another_language(messages, target_tag(template)):
        template.warn(
            "language_mismatch",
            f"The file names no language, and its translations do not seem to be in {locale}. "
            "They are kept.",
        )
    rule = stated_rule(stated.get("Plural-Forms", "")) or usual_rule(locale)
    return stated["Language"] if language else locale, rule


def _is_in_another_language(messages: list[Entry], tag: str) -> bool:
    sample = "\n".join(text for each in messages for f in each.forms if (text := each.strings[f]))
    return bool(sample) and shared_detector().rules_out(sample, tag)


def _is_printf(entry: Entry, source: str) -> bool:
    """By its flags, such as `c-format`, `no-c-format` or `qt-format`, or else by its text."""
    if any(flag.endswith("-format") for flag in flags(entry, source)):
        return has_printf_flag(entry, source)
    return message.has_format_string(entry.strings.get(k, "") for k in ("msgid", "msgid_plural"))


def _fill_in(
    entry: Entry,
    source: str,
    rule: PluralRule,
    style: Style,
    read_message: Callable[[str], Part],
    template: Template,
) -> list[Edit]:
    strings = entry.strings
    wanted = {"msgstr": strings["msgid"]}  # the source of each form
    counts = {}
    if "msgid_plural" in strings:
        sources = rule.sources(strings["msgid"], strings["msgid_plural"])
        wanted = {f"msgstr[{n}]": text for n, text in enumerate(sources)}
        counts = dict(zip(wanted, rule.examples, strict=True))
    if all(strings.get(form) for form in wanted) or not strings["msgid"]:
        return []

    empty = {form: text for form, text in wanted.items() if not strings.get(form)}
    parts = _read_forms(empty, counts, read_message, template)
    style = style._replace(wraps=style.wraps and "no-wrap" not in flags(entry, source))
    newline, is_printf = style.newline, has_printf_flag(entry, source)
    forms: dict[str, Part] = {
        form: then(parts[form], partial(style.field, form, is_printf=is_printf)) for form in empty
    }
    forms |= {form: source[slice(*entry.spans[form])] for form in entry.forms if strings[form]}
    in_order = sorted(forms, key=lambda form: (len(form), form))
    body = join([part for form in in_order for part in (newline, forms[form])][1:])
    edits = [(entry.spans[entry.forms[0]][0], entry.spans[entry.forms[-1]][1], body)]
    if not entry.flags:
        edits.append((entry.start, entry.start, f"#, fuzzy{newline}"))
    elif "fuzzy" not in flags(entry, source):
        edits.append((entry.flags[0], entry.flags[0], " fuzzy,"))
    return edits


def _read_forms(
    texts: dict[str, str],
    counts: dict[str, tuple[int, ...]],
    read_message: Callable[[str], Part],
    template: Template,
) -> dict[str, Part]:
    """Forms with the same text share a translation, unless the model can be told their counts."""
    if not counts:
        return {form: read_message(text) for form, text in texts.items()}
    groups: dict[str, list[str]] = {}
    for form, text in texts.items():
        groups.setdefault(form if template.options.forms_apart else text, []).append(form)
    parts: dict[str, Part] = {}
    for first, *others in groups.values():
        template.shares_forms |= bool(others)
        with template.reading_section(counts=() if others else counts[first]):
            parts |= dict.fromkeys([first, *others], read_message(texts[first]))
    return parts


def _update_header(
    header: Entry, fields: dict[str, str], has_plurals: bool, style: Style
) -> list[Edit]:
    old = header.strings["msgstr"]
    new = re.sub(_CHARSET, lambda m: m[0] if m[1].upper() == "UTF-8" else "charset=UTF-8", old)
    for name, value in fields.items():
        line = re.search(rf"^{name}: *+(.*)", new, re.MULTILINE)
        if line and line[1] != value:
            new = f"{new[: line.start()]}{name}: {value}{new[line.end() :]}"
        elif not line and name == "Plural-Forms" and has_plurals:
            new = f"{new.rstrip()}\n{name}: {value}\n".lstrip()
    return [] if new == old else [(*header.spans["msgstr"], style.field("msgstr", new))]
