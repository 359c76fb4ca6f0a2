"""Strings that no user reads as they are: stored values, settings, and notes for translators."""

import re
from collections.abc import Collection, Sequence

from tolka.formats.template import Template

_NOTE_KEY = re.compile(
    r"""(?: //.* | \#.{0,3}comment | @@.+ | @metadata | \$schema | _.+\.comment
      | [_$]++ (?:comment|note|description|context|meta(?:data)?) s? (?:[\W_\d].*)?
      | (?:.*[\W_])? (?:translators?|developer) [\W_]? (?:comment|note|hint) s?
      | (?:comment|note)s? [\W_]? (?:for|to) [\W_]? translators? )""",
    re.VERBOSE | re.IGNORECASE,
)
_ONLY_TEXT_KEYS = ("defaultMessage", "messageformat")  # no app gives a string such a name
_TEXT_KEYS = (*_ONLY_TEXT_KEYS, "message", "string", "translation", "text", "value")
NOTE_MEMBER = re.compile("description|comments?|notes?|context|meaning|developer_comment")
_ABOUT_TEXT = re.compile(
    f"{NOTE_MEMBER.pattern}|placeholders|character_limit|limit|id|file|start|end|line|col"
)
_VALUES_NAME = re.compile(r"(?:(?:^|_)(?i:values?|keys|ids|codes)|[a-z](?:Values|Keys))(?:_|$)")
_VALUE = re.compile(r"[a-z\d][\w.:/+\-]*+|[A-Z\d_]++|", re.ASCII)
_SHORT_NAMES = (
    frozenset({"sun", "mon", "tue", "wed", "thu", "fri", "sat"}),
    frozenset({"su", "mo", "tu", "we", "th", "fr", "sa"}),
    frozenset({"jan", "feb", "mar", "apr", "may", "aug", "oct", "nov", "dec"}),
)
_SETTING = re.compile(
    r"""date\.(?:abbr_)?(?:day|month)_names | date\.order | (?:date|time)\.formats | time\.[ap]m
      | number\.(?:\w+\.)?format""",
    re.VERBOSE,
)


def leaves_note(name: str, siblings: Collection[str], key: str, template: Template) -> bool:
    """Whether a member is about the file or about another member. Warns if that is a guess."""
    if _NOTE_KEY.fullmatch(name) or (name[:1] == "@" and name[1:] in siblings):
        return True
    if may_be_note := bool(re.fullmatch(r"@\w+", name)):
        warn(key, "A key with @ is taken for a note, so its text stays as it is.", template)
    return may_be_note


def text_key(names: Collection[str]) -> str | None:
    """The member that has the text, if an object with these members may be one string."""
    others = [name for name in names if not _ABOUT_TEXT.fullmatch(name)]
    return others[0] if len(others) == 1 and others[0] in _TEXT_KEYS else None


def is_surely_one_string(names: Collection[str]) -> bool:
    """A `message` with a `description` may also be the two lines of a dialog."""
    return any(name in (*_ONLY_TEXT_KEYS, "placeholders", "developer_comment") for name in names)


def leaves_values(key: str, items: Sequence[str], template: Template) -> bool:
    """Whether an array holds what the app stores or compares, such as `dark`. Warns if so."""
    if not any(re.search(r"[^\W\d_]", item) for item in items):
        return False
    if not _VALUES_NAME.search(key) and (len(items) < 2 or not all(map(_VALUE.fullmatch, items))):
        return leaves_dates(key, items, template)
    warn(key, "The array may hold values that the app stores, so it stays as it is.", template)
    return True


def leaves_dates(key: str, items: Sequence[str], template: Template) -> bool:
    """Whether a list has short names of days or months. A model takes `Sun` for the sun."""
    found = {item.lower().rstrip(".") for item in items}
    if is_dates := any(names <= found for names in _SHORT_NAMES):
        warn(key, "Short names of days and months stay as they are. Write them by hand.", template)
    return is_dates


def leaves_setting(key: str, template: Template) -> bool:
    """Whether the key is one by which Rails writes dates or numbers. Warns if so."""
    if is_setting := bool(_SETTING.fullmatch(key)):
        warn(key, "This setting for dates or numbers stays as it is. Set it by hand.", template)
    return is_setting


def warn(key: str, message: str, template: Template) -> None:
    template.place = key or 1
    template.warn("untranslated", message)
