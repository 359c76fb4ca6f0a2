import json

import pytest

from tests.service.formats.translators import file, saying, shout
from tolka import formats
from tolka.text.marking.protected import find_protected


def passages(text):
    document = formats.read(json.dumps({"a": text}).encode(), "a.json", "de")
    return [passage.text for passage in document.passages]


def translated(text, translate=shout):
    return json.loads(file(json.dumps({"a": text}), "a.json", translate))["a"]


@pytest.mark.parametrize(
    "link", ["@:a.b-c", "@:.a", "@.lower:basket", "@:(a.b)", "@.upper:{'a b'}"]
)
def test_a_link_to_another_key_is_protected_whole(link):
    text = f"See {link}."
    assert [text[span.start : span.end] for span in find_protected(text)] == [link]


@pytest.mark.parametrize(
    ("text", "written", "expected"),
    [
        ("the @:a.b button", "der @:a.b-Knopf", "der @:a.b Knopf"),
        ("press @:a.b now", "jetzt @:a.b.", "jetzt @:a.b ."),
        ("press @:a.b.", "nimm @:a.b.", "nimm @:a.b."),
        ("@:a or @:a-b", "@:a oder @:a-b", "@:a oder @:a-b"),
    ],
)
def test_nothing_is_joined_to_a_link(text, written, expected):
    assert translated(text, saying(written)) == expected


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("{0} none|[1,9] a few|[10,*] many", ["none", "a few", "many"]),
        ("{0}Nothing|{1}one|]1,Inf[ many", ["Nothing", "one", "many"]),
        ("no cars | one car | {n} cars", ["no cars", "one car", "{n} cars"]),
        ("{0} file|{0} files", ["{0} file", "{0} files"]),
        ("One child|:count children", ["One child", ":count children"]),
        ("a car |||| %{smart_count} cars", ["a car", "%{smart_count} cars"]),
    ],
)
def test_plural_forms_are_translated_apart(text, forms):
    assert passages(text) == forms
    expected, rest = "", text
    for form in forms:
        before, _, rest = rest.partition(form)
        expected += before + form.upper()
    assert translated(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Use | to join them",
        "pay {{ sum | money }} now",
        "pick [fast|slow] or `a | b`",
        "| a | b |",
        "2 * 3 * 4 in *.txt and *.md",
        "rows _START_ to _END_ of __count__",
        "password **** or `**a**`",
        "see items[0](x) and %*s of %*d",
    ],
)
def test_other_signs_are_text(text):
    assert passages(text) == [text]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *((sign, sign) for sign in ("**", "*", "***", "~~", "_", "__")),
        ("[", "](help/start)"),
        ("[", "]({{ url }})"),
        ("[**", '**](a_(b) "c")'),
    ],
)
def test_markdown_goes_around_its_words(opening, closing):
    text = f"a {opening}dark red{closing} door < 2"
    translate = saying("une@a porte@door rouge@red sombre@dark <b")
    assert translated(text, translate) == f"une porte {opening}rouge sombre{closing} <b"


def test_one_word_with_punctuation_between_underscores_is_no_placeholder():
    assert passages("a __Note:__ on __count__") == ["a Note: on __count__"]


def test_markdown_stays_in_its_branch():
    text = "{n, select, a {see [it](help)} other {**none** left}}"
    assert passages(text) == ["{n, select, a {see \ufffcit\ufffc} other {\ufffcnone\ufffc left}}"]


def test_a_bar_in_gettext_parts_only_forms_with_counts():
    source = 'msgid "output as c|d"\nmsgstr ""\n\nmsgid "{0} none|[1,*] some"\nmsgstr ""\n'
    document = formats.read(source.encode(), "a.po", "de")
    assert [each.text for each in document.passages] == ["output as c|d", "none", "some"]
