import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from markdown_it import rules_inline

from tests.service.formats.translators import markup, passages, saying
from tolka.errors import TolkaError
from tolka.formats import read_markup
from tolka.formats.markup.markdown_blocks import block_parser
from tolka.formats.markup.markdown_tokens import inline_parser


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "---\nicon: No\n---\n# Yes #\n\n    no\n\n```\nno\n```",
            "---\nicon: No\n---\n# YES #\n\n    no\n\n```\nno\n```",
        ),
        ("+++\nicon = 'No'\n+++\nYes", "+++\nicon = 'No'\n+++\nYES"),
        ("---\n\nYes\n\n---\n", "---\n\nYES\n\n---\n"),
        (
            "> - one two\r\n>   three  \r\n>   four\r\n",
            "> - ONE TWO\r\n>   THREE  \r\n>   FOUR\r\n",
        ),
        ("- [x] done\n- [ ] open", "- [x] DONE\n- [ ] OPEN"),
        (
            "> [!Note]\n> Read it[^a].\n\n[^a]: A note.",
            "> [!Note]\n> READ IT[^a].\n\n[^a]: A NOTE.",
        ),
        ("## Title {#my-id}\n\n:::tip\nYes\n:::", "## TITLE {#my-id}\n\n:::tip\nYES\n:::"),
        ("So $a_b * c$ costs $5 or $6.", "SO $a_b * c$ COSTS $5 OR $6."),
        ("a | b\n--|--\nc \\| d | `e\\|f` g", "A | B\n--|--\nC \\| D | `e\\|f` G"),
        (
            '![A cat](a.png "My cat") or <https://a.org>',
            '![A CAT](a.png "MY CAT") OR <https://a.org>',
        ),
        ("[![Build](a.svg)](b)", "[![BUILD](a.svg)](b)"),
        (
            "See [it], [it][] or [b][it].\n\n[it]: /a",
            "SEE [IT][it], [IT][it] OR [B][it].\n\n[it]: /a",
        ),
        ("Use ***both*** and __this__ <!-- no -->", "USE ***BOTH*** AND __THIS__ <!-- no -->"),
        (
            '<div translate="no">\n\nNo *no*\n\n</div>\n\nYes',
            '<div translate="no">\n\nNo *no*\n\n</div>\n\nYES',
        ),
        (
            "<details>\n<summary>More</summary>\n\nYes\n\n</details>",
            "<details>\n<summary>MORE</summary>\n\nYES\n\n</details>",
        ),
        (
            'A <span class="notranslate">no [no](b)</span> c',
            'A <span class="notranslate">no [no](b)</span> C',
        ),
        ("A snake_case [1] and 2 * 3 \\* 4", "A SNAKE_CASE [1] AND 2 \\* 3 \\* 4"),
    ],
)
def test_only_the_text_changes(source, expected):
    assert markup(source, "markdown") == expected


def test_a_wrapped_sentence_is_one_passage():
    source = "> Read the **new\n> guide** at https://a.org/_b_/c today."
    assert passages(source, "markdown") == ["Read the new guide at https://a.org/_b_/c today."]


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("January 1", "1. Januar", "1\\. Januar"),
        ("Text", "# *a* [b](c) <i> `d`", "\\# \\*a\\* \\[b\\](c) \\<i> \\`d\\`"),
        ("Text", "a * b [1] C:\\Users ~ &amp;", "a * b [1] C:\\Users ~ \\&amp;"),
        ("Text", "*a* https://a.org/x_y_/*z.", "\\*a\\* https://a.org/x_y_/*z."),
        ("# Title", "C #", "# C \\#"),
        ("| Head |\n|---|", "a | b", "| a \\| b |\n|---|"),
        ("See [it](a)", "Da@See!es@it", "Da\\![es](a)"),
        ("It is _very_ good", "这@It很@very好@good", "这<em>很</em>好"),
        ("One two.\nThree four five six.", "A b c d e. F g.", "A b c d e.\nF g."),
    ],
)
def test_a_translation_never_becomes_markup(source, translation, expected):
    assert markup(source, "markdown", saying(translation)) == expected


def test_code_keeps_its_indentation_when_lines_before_it_are_joined():
    source = "<div>\none\ntwo\n<pre>\n  a\n    b\n</pre>\n</div>"
    assert markup(source, "markdown", saying("一二")) == source.replace("one\ntwo", "一二")


def test_tables_that_would_be_padded_to_a_huge_size_are_refused():
    table = "a|" * 200 + "\n" + "-|" * 200 + "\n" + "a\n" * 200 + "\n"
    with pytest.raises(TolkaError, match="missing cells"):
        read_markup(table * 3, "markdown")


@pytest.mark.parametrize("source", ["> " * 200 + "a", "- " * 200 + "a"])
def test_deep_nesting_is_refused_and_not_dropped(source):
    with pytest.raises(TolkaError, match="nested"):
        read_markup(source, "markdown")


@pytest.mark.parametrize(
    "formula", ["$$\nx = a\n\n- b\n$$\n", "> $$\r\n> x = a\r\n>\r\n> y\r\n> $$\r\n"]
)
def test_a_formula_with_blank_lines_is_kept(formula):
    assert markup(f"one\n\n{formula}\ntwo", "markdown") == f"ONE\n\n{formula}\nTWO"


def test_deep_tags_are_refused_before_the_rest_of_the_paragraph_is_parsed(monkeypatch):
    places = []
    parse_tag = rules_inline.html_inline

    def counted(state, silent):
        places.append(state.pos)
        return parse_tag(state, silent)

    monkeypatch.setattr(rules_inline, "html_inline", counted)
    with pytest.raises(TolkaError, match="nested"):
        read_markup("a " + "<b><i></i>" * 100_000, "markdown")
    assert 0 < max(places) < 2000


@pytest.mark.parametrize(
    "name", ["__init__", "__FILE__", "__post_init__", "__odd__()", "a.__odd__", "__odd__.py"]
)
def test_a_dunder_name_is_neither_bold_nor_escaped(name):
    source = f"See {name} and __this__"
    assert passages(source, "markdown") == [f"See {name} and this"]
    translation = saying(f"*Siehe* {name} und das@this")
    assert markup(source, "markdown", translation) == f"\\*Siehe\\* {name} und __das__"


@pytest.mark.parametrize(
    "statement",
    [
        "import Tabs from '@theme/Tabs';\nimport Item from './item'",
        'import {\n  Chart,\n} from "./chart.js"',
        "import * as all from 'all'",
        "import './style.css'",
        "export const meta = {\n  title: 'A house',\n\n  draft: true,\n\n}",
        "export default function Page({children}) {\r\n  return children\r\n}",
        "export default Layout",
    ],
)
def test_the_statements_of_mdx_are_kept(statement):
    assert markup(f"# one\n{statement}\n\ntwo", "markdown") == f"# ONE\n{statement}\n\nTWO"


@pytest.mark.parametrize(
    "prose",
    [
        'import the data from "Excel"',
        'import contacts from "Gmail" in one click',
        "export default settings first",
        "export class lists",
        "export * every table",
    ],
)
def test_prose_about_imports_is_translated(prose):
    assert markup(prose, "markdown") == prose.upper()


def test_threads_that_share_the_parsers_read_what_one_thread_reads():
    sources = [f"> A *b* [c][{n}] [d][0][^1]\n\n[{n}]: /x\n\n[^1]: e{n}\n" for n in range(16)]
    expected = [markup(source, "markdown") for source in sources]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(16) as pool:
            for _ in range(10):
                block_parser.cache_clear()
                inline_parser.cache_clear()
                assert list(pool.map(markup, sources, ["markdown"] * 16)) == expected
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("address", ["javascript:demo", "data:image/svg+xml,abc", "file:notes"])
def test_an_address_of_any_scheme_is_no_text(address):
    source = f"[%s]({address}) [%s][c]\n\n[c]: {address}\n"
    assert markup(source % ("one", "two"), "markdown") == source % ("ONE", "TWO")
