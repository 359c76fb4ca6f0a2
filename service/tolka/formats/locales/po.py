"""gettext catalogues. Empty translations are filled in and marked fuzzy; no other line changes."""

import re
from collections.abc import Callable

from tolka.formats.document import Place, describe_place, place_after
from tolka.formats.locales import message, mnemonics
from tolka.formats.locales.language import base_language, target_tag
from tolka.formats.locales.plurals import PluralRule, stated_rule, usual_rule
from tolka.formats.syntax.po_syntax import Entry, entries, is_guess, line_end, write_field
from tolka.formats.template import Edit, Part, Template, fill, join, splice_all
from tolka.languages.detector import shared_detector

_CHARSET = r"charset=([\w-]{1,30})"
# The kinds of `#, c-format` in which a percent sign is written `%%`.
_PRINTF_KINDS = re.compile(
    r"(?:possible-)?(?:awk|boost|c|d|elisp|g[cf]c-internal|go|java-printf|javascript|librep|lua"
    r"|modula2|objc|object-pascal|perl|php|python|ruby|smalltalk|tcl|ycp)"
)


def declared_charset(content: bytes) -> str | None:
    match = re.search(rf"(?m)(?:^|\r)[^#\r\n]*?{_CHARSET}".encode(), content)  # in no comment
    return match[1].decode() if match else None


def read(source: str, template: Template) -> Part:
    found, newline = list(entries(source)), line_end(source)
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
    for entry in messages:
        start = entry.spans["msgid"][0]
        line, done = place_after(line, source[done:start]), start
        template.place = describe_place(line)  # a name, since `\n` in a message is no new line
        if is_guess(entry, source):
            template.warn(
                "stale_translation",
                f"The fuzzy translation of “{entry.strings['msgid'][:60]}” was made for another "
                "message. Correct it, or replace it with --update.",
            )
        with template.reading_printf(_is_printf(entry, source)):
            edits += _fill_in(entry, source, rule, newline, read_message)
    has_plurals = any("msgid_plural" in entry.strings for entry in messages)
    if not headers and edits and has_plurals and rule.count != 2:
        text = f"Content-Type: text/plain; charset=UTF-8\nPlural-Forms: {rule.header}\n"
        added = f'msgid ""{newline}{write_field("msgstr", text, newline)}{newline * 2}'
        edits.insert(0, (0, 0, added))
    if edits or not source.isascii():  # the charset may change even so
        fields = {"Language": language, "Plural-Forms": rule.header} if edits else {}
        for header in headers:
            edits += _update_header(header, fields, has_plurals, newline)
    return splice_all(source, edits)


def _language_and_rule(
    header: str, messages: list[Entry], template: Template
) -> tuple[str, PluralRule]:
    """What the translated file's header should state."""
    stated = dict(re.findall(r"^(Language|Plural-Forms): *+(.*)", header, re.MULTILINE))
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
    flags = re.split(r"[\s,]+", source[slice(*entry.flags)]) if entry.flags else []
    if kinds := [flag.removesuffix("-format") for flag in flags if flag.endswith("-format")]:
        return any(map(_PRINTF_KINDS.fullmatch, kinds))
    return message.has_format_string(entry.strings.get(k, "") for k in ("msgid", "msgid_plural"))


def _fill_in(
    entry: Entry, source: str, rule: PluralRule, newline: str, read_message: Callable[[str], Part]
) -> list[Edit]:
    strings = entry.strings
    wanted = {"msgstr": strings["msgid"]}  # the source of each form
    if "msgid_plural" in strings:
        sources = rule.sources(strings["msgid"], strings["msgid_plural"])
        wanted = {f"msgstr[{n}]": text for n, text in enumerate(sources)}
    if all(strings.get(form) for form in wanted) or not strings["msgid"]:
        return []

    empty = {form: text for form, text in wanted.items() if not strings.get(form)}
    parts = {text: read_message(text) for text in dict.fromkeys(empty.values())}
    forms = {form: _field(form, parts[text], newline) for form, text in empty.items()}
    forms |= {form: source[slice(*entry.spans[form])] for form in entry.forms if strings[form]}
    in_order = sorted(forms, key=lambda form: (len(form), form))
    body = join([part for form in in_order for part in (newline, forms[form])][1:])
    edits = [(entry.spans[entry.forms[0]][0], entry.spans[entry.forms[-1]][1], body)]
    if not entry.flags:
        edits.append((entry.start, entry.start, f"#, fuzzy{newline}"))
    elif "fuzzy" not in re.split(r"[\s,]+", source[slice(*entry.flags)]):
        edits.append((entry.flags[0], entry.flags[0], " fuzzy,"))
    return edits


def _update_header(
    header: Entry, fields: dict[str, str], has_plurals: bool, newline: str
) -> list[Edit]:
    old = header.strings["msgstr"]
    new = re.sub(_CHARSET, lambda m: m[0] if m[1].upper() == "UTF-8" else "charset=UTF-8", old)
    for name, value in fields.items():
        line = re.search(rf"^{name}: *+(.*)", new, re.MULTILINE)
        if line and line[1] != value:
            new = f"{new[: line.start()]}{name}: {value}{new[line.end() :]}"
        elif not line and name == "Plural-Forms" and has_plurals:
            new = f"{new.rstrip()}\n{name}: {value}\n".lstrip()
    return [] if new == old else [(*header.spans["msgstr"], write_field("msgstr", new, newline))]


def _field(keyword: str, text: Part, newline: str) -> Part:
    return lambda translations: write_field(keyword, fill(text, translations), newline)
