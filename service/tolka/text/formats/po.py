"""gettext catalogues. Empty translations are filled in and marked fuzzy; no other line changes."""

import gettext
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import polib
from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from tolka.errors import TolkaError
from tolka.results import Span
from tolka.text.formats import message, mnemonics
from tolka.text.formats.limits import check_size
from tolka.text.formats.template import Part, Template, Translations, fill, join, splice

_LINE = re.compile(r"[ \t]*+([^\r\n]*+)(?:\r\n?|\n|\Z)")
_STRING = re.compile(
    r'(msgctxt|msgid_plural|msgid|msgstr(?:\[\d\])?)?\s*+"((?:[^"\\]++|\\.)*+)"\s*+'
)
_CHARSET = re.compile(r"charset=([\w-]{1,30})")
_PLURAL_FORMS = re.compile(r"nplurals\s*+=\s*+([1-9])\s*+;\s*+plural\s*+=([^;]{1,500})")
_TWO_FORMS = "nplurals=2; plural=(n != 1);"  # what gettext assumes
_MAX_ENTRY_LINES = 5000  # polib's time grows with the square of an entry's lines

Edit = tuple[int, int, Part]


@dataclass
class _Entry:
    start: int = -1  # of the first line that must follow the flags
    flags: re.Match[str] | None = None
    strings: dict[str, str] = field(default_factory=dict)  # by keyword
    spans: dict[str, Span] = field(default_factory=dict)  # of each keyword with its strings

    @property
    def forms(self) -> list[str]:
        return [keyword for keyword in self.strings if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return not self.strings.get("msgid") and "msgctxt" not in self.strings


def declared_charset(content: bytes) -> str | None:
    match = _CHARSET.search(content[:20_000].decode("latin-1"))
    return match[1] if match else None


def read(source: str, template: Template, target_lang: str) -> Part:
    entries = list(_entries(source))
    _check_grammar(source)
    newline = match[0] if (match := re.search(r"\r\n?|\n", source)) else "\n"
    header = next((entry for entry in entries if entry.is_header), None)
    messages = [entry for entry in entries if not entry.is_header]
    fields = _header_fields(header, messages, target_lang, template)
    count, singular = _plural_rule(fields["Plural-Forms"])

    signs = mnemonics.signs_in(entry.strings.get("msgid", "") for entry in messages)

    def read_message(text: str) -> Part:
        return mnemonics.read(text, template, signs) or message.read(text, template)

    edits: list[Edit] = []
    for entry in messages:
        edits += _fill_in(entry, source, count, singular, newline, read_message)
    has_plurals = any("msgid_plural" in entry.strings for entry in messages)
    if not header and edits and has_plurals and count != 2:
        text = f"Content-Type: text/plain; charset=UTF-8\nPlural-Forms: {fields['Plural-Forms']}\n"
        added = [f'msgid ""{newline}', _field("msgstr", text, newline), newline * 2]
        edits.insert(0, (0, 0, join(added)))
    if header and (edits or not source.isascii()):  # the charset may change even so
        edits += _update_header(header, fields if edits else {}, has_plurals, newline)
    return splice(source, sorted(edits, key=lambda edit: edit[0]))


def _entries(source: str) -> Iterator[_Entry]:
    """polib's entries do not know their places, which we need to leave the other lines alone."""
    entry, keyword, lines = _Entry(), "", 0
    for number, line in enumerate(_LINE.finditer(source), 1):
        text = line[1]
        if not text.strip():
            continue
        if entry.forms and text.startswith(("#", "msgctxt", "msgid")):
            yield entry
            entry, lines = _Entry(), 0
        if text.startswith("#~"):  # obsolete, with the comments before it
            entry, lines = _Entry(), lines + 1 if text[2:].lstrip().startswith('"') else 0
        lines += 1
        check_size(lines, _MAX_ENTRY_LINES, f"The entry at line {number}, in lines,")
        if text.startswith("#,"):
            entry.flags = line
        elif entry.start < 0 and text.startswith(("#|", "msg")):
            entry.start = line.start()
        if text.startswith("#"):
            continue
        string = _STRING.fullmatch(text)
        if not string or not (string[1] or entry.strings):
            raise TolkaError(f"The PO file is not valid at line {number}.", "bad_document")
        keyword = string[1] or keyword
        entry.strings[keyword] = entry.strings.get(keyword, "") + _unescape(string[2])
        entry.spans[keyword] = entry.spans.get(keyword, line.span(1))[0], line.end(1)
    if entry.forms:
        yield entry
    elif entry.strings:
        raise TolkaError("The PO file's last entry has no msgstr.", "bad_document")


def _check_grammar(source: str) -> None:
    # polib ends lines at more characters than gettext, and would open a text that names a file.
    text = "\n" + re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", source)
    try:
        polib.pofile(text, encoding="utf-8")
    except OSError as error:
        line = re.search(r"line (\d+)", str(error))
        place = f" at line {int(line[1]) - 1}" if line else ""
        raise TolkaError(f"The PO file is not valid{place}.", "bad_document") from None


def _header_fields(
    header: _Entry | None, messages: list[_Entry], target_lang: str, template: Template
) -> dict[str, str]:
    """The language and plural forms that the translated file should state."""
    text = header.strings.get("msgstr", "") if header else ""
    stated = dict(re.findall(r"^(Language|Plural-Forms): *+(.*)", text, re.MULTILINE))
    base, *rest = re.split("[-_]", target_lang)
    locale = "_".join([base.lower(), *(s.upper() if len(s) == 2 else s.title() for s in rest)])
    fields = {"Language": locale, "Plural-Forms": _usual_plural_forms(locale)}

    language = re.split("[-_@. ]", stated.get("Language", ""))[0].lower()
    if language not in ("", base.lower()):
        if not any(entry.strings[form] for entry in messages for form in entry.forms):
            return fields  # the source language's catalogue, used as a template
        template.warn(
            "language_mismatch",
            f"The file has translations into {stated['Language']}, which are kept beside new ones "
            f"into {locale}.",
        )
    if language:
        fields["Language"] = stated["Language"]
    if _PLURAL_FORMS.search(stated.get("Plural-Forms", "")):
        fields["Plural-Forms"] = stated["Plural-Forms"]
    return fields


def _usual_plural_forms(locale: str) -> str:
    for name in (locale, locale.partition("_")[0]):
        with suppress(UnknownLocaleError, ValueError):
            rule = get_plural(name)
            if rule.num_plurals != 3 or "1000000" not in rule.plural_expr:
                return rule.plural_forms
            # CLDR gives French and its kin a form for millions, which catalogues do not have.
            zero_is_singular = gettext.c2py(rule.plural_expr)(0) == 0
            return "nplurals=2; plural=(n > 1);" if zero_is_singular else _TWO_FORMS
    return _TWO_FORMS


def _plural_rule(forms: str) -> tuple[int, int | None]:
    """How many forms there are, and which is the singular, if the language has one."""
    match = _PLURAL_FORMS.search(forms)
    try:
        form_of = gettext.c2py(match[2] if match else "n != 1")  # a parser, for C arithmetic only
        return int(match[1]) if match else 2, form_of(1) if form_of(1) != form_of(2) else None
    except (ValueError, ArithmeticError, SyntaxError):
        raise TolkaError(
            "The PO file's Plural-Forms header is not valid.", "bad_document"
        ) from None


def _fill_in(
    entry: _Entry,
    source: str,
    count: int,
    singular: int | None,
    newline: str,
    read_message: Callable[[str], Part],
) -> list[Edit]:
    strings = entry.strings
    wanted = {"msgstr": "msgid"}  # the source of each form
    if "msgid_plural" in strings:
        wanted = {
            f"msgstr[{n}]": "msgid" if n == singular else "msgid_plural" for n in range(count)
        }
    empty = {form: origin for form, origin in wanted.items() if not strings.get(form)}
    if not empty or not strings.get("msgid"):
        return []

    texts = {key: read_message(strings[key]) for key in sorted(set(empty.values()))}
    lines = {form: source[slice(*entry.spans[form])] for form in entry.forms if strings[form]}
    forms: dict[str, Part] = {
        form: _field(form, texts[key], newline) for form, key in empty.items()
    }
    forms |= lines
    body = join([part for form in sorted(forms) for part in (newline, forms[form])][1:])
    edits = [(entry.spans[entry.forms[0]][0], entry.spans[entry.forms[-1]][1], body)]
    if not entry.flags:
        edits.append((entry.start, entry.start, f"#, fuzzy{newline}"))
    elif "fuzzy" not in re.split(r"[\s,]+", entry.flags[1]):
        place = entry.flags.start(1) + 2
        edits.append((place, place, " fuzzy,"))
    return edits


def _update_header(
    header: _Entry, fields: dict[str, str], has_plurals: bool, newline: str
) -> list[Edit]:
    old = header.strings.get("msgstr", "")
    new = _CHARSET.sub(lambda m: m[0] if m[1].upper() == "UTF-8" else "charset=UTF-8", old)
    for name, value in fields.items():
        line = re.search(rf"^{name}: *+(.*)", new, re.MULTILINE)
        if line and line[1] != value:
            new = f"{new[: line.start()]}{name}: {value}{new[line.end() :]}"
        elif not line and name == "Plural-Forms" and has_plurals:
            new = f"{new.rstrip()}\n{name}: {value}\n".lstrip()
    return [] if new == old else [(*header.spans["msgstr"], _field("msgstr", new, newline))]


def _unescape(text: str) -> str:
    """As in C. polib knows only the escapes with letters."""

    def character(match: re.Match[str]) -> str:
        if not match[1]:
            return "\a" if match[0] == r"\a" else polib.unescape(match[0])
        codes = (int(c[1:], 16) if c[0] == "x" else int(c, 8) for c in match[1].split("\\")[1:])
        return bytes(code % 256 for code in codes).decode(errors="replace")

    return re.sub(r"((?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})++)|\\.", character, text)


def _escape(text: str) -> str:
    return re.sub(r"[\0-\x1f]", lambda match: f"\\{ord(match[0]):03o}", polib.escape(text))


def _field(keyword: str, text: Part, newline: str) -> Part:
    def render(translations: Translations) -> str:
        lines = re.findall(r"[^\n]*+\n|[^\n]++", fill(text, translations))
        strings = lines if len(lines) == 1 else ["", *lines]
        return f"{keyword} " + newline.join(f'"{_escape(line)}"' for line in strings)

    return render
