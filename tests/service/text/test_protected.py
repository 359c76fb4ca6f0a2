import pytest

from tolka.text.marking.protected import RULES, SCANNER, find_protected
from tolka.text.words import pattern


def protected(text):
    return [text[mark.start : mark.end] for mark in find_protected(text)]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_finds_its_examples(rule):
    assert rule.examples
    for example in rule.examples:
        assert pattern(rule.pattern).fullmatch(example)
        assert protected(f"Please use {example} now.") == ([example] if rule.kind else [])
        found = SCANNER.search(example)  # by this rule, and by no earlier one
        assert (found and found.lastgroup) == (rule.name if rule.kind else None)


SPANS = [
    "https://example.org/a/b?lang=en&page=2#top",
    "https://en.wikipedia.org/wiki/Mercury_(planet)",
    "https://zh.wikipedia.org/wiki/北京",
    "HTTP://EXAMPLE.ORG/A",
    "www.example.org/shop",
    "example.org/help/start",
    "example.org",
    "localhost:8000",
    "s3://bucket/key",
    "mailto:help@example.org",
    "first.last+tag@mail.example.org",
    "o'brien@example.org",
    "git@example.org:team/repo.git",
    "192.168.100.200",
    "/etc/hosts",
    "~/.config/app/settings.toml",
    "../src/main.rs",
    "src/main.rs",
    "docs/user/guide/start",
    "README.md",
    ".gitignore",
    "*.txt",
    r"D:\Program Files\My App\run.exe",
    r"\\server\share\notes.txt",
    r"%APPDATA%\Tolka\cache",
    r"HKEY_CURRENT_USER\Software\Name",
    "--dry-run",
    "--output=dist/app",
    "-v",
    "max_retries",
    "__init__",
    "getUserName()",
    "FileNotFoundError",
    "std::vector",
    "lang=en",
    "ORD-55012",
    "550e8400-e29b-41d4-a716-446655440000",
    "9f86d08",
    "v2.10.3",
    "2031-04-05",
    "0042",
    "C++",
    "C#",
    "Ctrl+Shift+Delete",
    "@green_table",
    "#4711",
    ":happy_cat:",
    "`make all`",
    "%s",
    "%-8.2f",
    "%lld",
    "%Y",
    "%-m",
    "%L3",
    "$$",
    "[y/N]",
    "YYYY-MM-DD",
    "YYYY-MM-DD.log",
    "dd/mm/yyyy",
    "MMM d, yyyy",
    "HH:mm:ss",
    'print("hello world")',
    "rgb(255, 0, 0)",
    "user['name']",
    "items[0]",
    "%@",
    "%2$s",
    "%(name)s",
    "%<name>d",
    "%1",
    "%PATH%",
    "{}",
    "{0}",
    "{price:.2f}",
    "{user name}",
    "{when, date, short}",
    "{{ user.name | title }}",
    "{{{body}}}",
    "{% if user %}",
    "${total}",
    "%{count}",
    "#{name}",
    "$HOME",
    "$t(common.save)",
    ":attribute",
    "<%= name %>",
    "</s>",
    "<unk>",
    "<0>",
    '<a href="/x y">',
    "<|endoftext|>",
    ">>fra<<",
    "__de__",
    "[MASK]",
    "&nbsp;",
    r"\n",
    "X1",
    "👨‍👩‍👧‍👦",
    "🇳🇴",
    "1️⃣",
    "❤️",
    "👍🏿",
    "→",
    ":-)",
]


@pytest.mark.parametrize("frame", ["{}", "Please use {} now.", "We saw {}.", "It is ({}), then"])
def test_each_kind_is_found_whole_and_without_the_punctuation_around_it(frame):
    spans = [span for span in SPANS if not (span == ":-)" and "(" in frame)]
    assert {span: protected(frame.format(span)) for span in spans} == {s: [s] for s in spans}


@pytest.mark.parametrize(
    "text",
    [
        "The U.S. team, e.g. Dr. McDonald, Ph.D., left at 5 p.m. on the 3rd.",
        "It costs $5, $1,200.50 or 10,000 euros: 20% off, and 5%less in the mid-1990s.",
        "He/she/they and/or a well-known 24-year-old -- it's 10:30 - or 3.5 km/h.",
        "The MPs don't mind...really, nor do {these ordinary words here}.",
        "It is 20 °C in São Paulo, and 1 000 000 people say 3,05.",
        'Die "Tatort"-Folge läuft Montagmorgen und -abend, à 19h30.',
        "今天天气很好，我们去公园。",
    ],
)
def test_prose_is_left_alone(text):
    assert protected(text) == []


def test_chinese_needs_no_space_around_a_span():
    assert protected("请访问https://example.org/a了解{name}的file_name。") == [
        "https://example.org/a",
        "{name}",
        "file_name",
    ]


def test_the_ordinary_half_of_a_compound_is_translated():
    assert protected("a YouTube-style G20-Gipfel by ec2-user") == ["YouTube", "G20", "ec2-user"]


def test_only_placeholders_without_a_name_must_keep_their_order():
    kinds = [mark.kind for mark in find_protected("%s or {} or %1$s or {name}")]
    assert kinds == ["ordered", "ordered", "name", "name"]


def test_prose_that_looks_a_little_like_code_is_translated():
    assert protected("Cut the file(s) to 5 mm in the city[1], at 20%off. MMM, good.") == []


UNNAMED = "%,d|%,.2f|%(,.2f|%(d|%+,10d|%tH|%TY|%-10tB|%<s|%<tM|%<,d|% d|% 5.1f|%.3a|%.*s|%.f|%I64d"
UNNAMED += "|%<PRIu64>|%'*10s|%zu|%Zd|%.1000s|%+v"
NAMED = "%1$,d|%1$tH|%2$TB|%1$(,.2f|%1$ d|%1$(km).1f|%(count)lld|%1$(name)@|%1$*2$d|%1$.*2$f|%1$C"
NAMED += "|%(total size)s|%(done)d|%(d)s|%(name)a|%[1]d|%.2[2]f|%<size>.1f|%.2<size>f|%1$<PRIu64>"
NAMED += "|%#@files@|%Ln|%w"


@pytest.mark.parametrize(
    ("directive", "kind"),
    [(each, "ordered") for each in UNNAMED.split("|")] + [(e, "name") for e in NAMED.split("|")],
)
def test_a_printf_directive_is_protected_whole(directive, kind):
    for frame in ("{}", "We walked {} today.", "It is ({}), then"):
        assert protected(frame.format(directive)) == [directive]
    assert [mark.kind for mark in find_protected(directive)] == [kind]


def test_directives_that_touch_are_told_apart():
    assert protected("At %lld%% now") == ["%lld", "%%"]
    assert protected("At %1$tHh%1$tM.%nPlease wait") == ["%1$tH", "%1$tM", "%n"]
    assert protected("It is %d% done") == ["%d"]


@pytest.mark.parametrize(
    "text",
    [
        "It is 50% done, 50 % done, 5%,down from 7%(estimated) or 9% a year.",
        "Give the % of users, the % difference, in %, each day, as a %(default) or % (daily).",
        "Environ 20 % d'entre eux, le % d’eau, 3 % d. h. wenig.",
    ],
)
def test_a_percent_sign_in_prose_is_no_directive(text):
    assert protected(text) == []
