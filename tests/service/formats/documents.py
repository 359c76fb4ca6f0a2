"""Random documents. Whatever must be protected in them is named keepN, each N once."""

import json
import plistlib
import textwrap
from itertools import count

import polib
import yaml

WORDS = ["the", "red", "house", "Anna", "opens", "every", "door", "café", "42", "today,", "now."]


class Writer:
    def __init__(self, rng):
        self.rng = rng
        self.numbers = count()
        self.newline = rng.choice(["\n", "\r\n"])

    def keep(self):
        return f"keep{next(self.numbers)}k"

    def words(self):
        return " ".join(self.rng.choices(WORDS, k=self.rng.randint(1, 4)))

    def some(self, makers, separator="", most=4):
        chosen = self.rng.choices(makers, k=self.rng.randint(1, most))
        return separator.join(make() for make in chosen)

    def lines(self, text):
        return text.replace("\n", self.newline)

    def tagged(self, extras, depth=0):
        def element():
            name = self.rng.choice(["a", "b", "em", "span", "sup"])
            return f'<{name} id="{self.keep()}">{self.tagged(extras, depth + 1)}</{name}>'

        makers = [
            *[self.words] * 5,
            lambda: f"<code>{self.keep()}</code>",
            lambda: f'<span translate="no">a <i>{self.keep()}</i></span>',
            lambda: f"<!-- {self.keep()} -->",
            lambda: f'<img src="{self.keep()}" alt="{self.words()}"/>',
            lambda: f"{self.words()} &amp; &lt;red&gt;",
            *extras,
            *[element] * (3 * (depth < 3)),
        ]
        return self.some(makers, self.rng.choice([" ", " ", ", ", "\n  "]))

    def html(self):
        extras = [lambda: "<br/>", lambda: "red&#160;door"]
        blocks = [
            lambda: f"<p>{self.tagged(extras)}</p>",
            lambda: f"<ul>\n<li>{self.tagged(extras)}</li><li>{self.words()}</li></ul>",
            lambda: f"<script>{self.keep()}()</script>",
            lambda: f"<pre>a\n {self.keep()}</pre>",
            lambda: self.tagged(extras),
        ]
        return self.lines(self.some(blocks, "\n"))

    def sloppy_html(self):
        faults = [
            "<b>",
            "</b>",
            "<i>",
            "</i>",
            "<p>",
            "</div>",
            "<li>",
            "a < b",
            "R&D",
            "<a x=y>",
            "gl<i>u</i>ed",
        ]
        return self.tagged([lambda: self.rng.choice(faults)] * 6)

    def xml(self):
        extras = [
            lambda: f'<x id="{self.keep()}"></x>',
            lambda: f"<![CDATA[{self.words()} < ]]>",
            lambda: f"<?pi {self.keep()}?>",
        ]
        roots = [lambda: self.tagged(extras), lambda: f"<t>{self.tagged(extras)}</t>"]
        return self.lines(self.some(roots, "\n"))

    def spans(self, unused=("*", "**", "~~", "["), separator=" "):
        def wrap(mark):
            inner = f"red {self.spans([other for other in unused if other != mark])} door"
            return f'[{inner}]({self.keep()} "a door")' if mark == "[" else mark + inner + mark

        makers = [
            *[self.words] * 5,
            lambda: f"`{self.keep()}`",
            lambda: f"![{self.words()}]({self.keep()})",
            lambda: f"a <kbd>{self.keep()}</kbd>",
            lambda: r"2 \* 3 &copy;",
            *[lambda mark=mark: wrap(mark) for mark in unused],
        ]
        return self.some(makers, separator, most=3)

    def markdown(self):
        def paragraph(prefix):
            return self.spans(separator=self.rng.choice([" ", "\n" + prefix, "  \n" + prefix]))

        blocks = [
            lambda: paragraph(""),
            lambda: f"## {self.spans()}",
            lambda: f"{self.spans()}\n===",
            lambda: "- " + paragraph("  ") + "\n- " + self.words(),
            lambda: "> 1. " + paragraph(">    "),
            lambda: f"```sh\n{self.keep()}\n```",
            lambda: f"| {self.words()} | red |\n|---|--:|\n| red | {self.spans()} |",
            lambda: f"<div>\n{self.words()} <b>red</b>\n</div>",
        ]
        front_matter = self.rng.choice(["", self.front_matter()])
        return self.lines(front_matter + self.some(blocks, "\n\n") + "\n")

    def front_matter(self):
        style = self.rng.choice(["{}", "'{}'", '"{}"', ">-\n  {}", "|\n  {}"])
        title = style.format(f"red {self.words()}")
        return f"---\ntitle: {title}\nicon: {self.keep()}\n---\n"

    def mkdocs(self):
        def block(depth):
            def nested(first_line):
                body = self.some([lambda: block(depth + 1)], "\n\n", most=2)
                return f"{first_line}\n\n{textwrap.indent(body, '    ')}"

            leaves = [
                lambda: self.spans(separator="\n"),
                lambda: f"red [{self.words()}](a){{ .{self.keep()} }} :{self.keep()}: door",
                lambda: f"```\n{self.keep()}\n```",
                lambda: f"red door\n:   {self.spans()}",
            ]
            containers = [
                lambda: nested(f'!!! {self.keep()} "{self.words()}"'),
                lambda: nested(f'???+ {self.keep()} "{self.words()}"'),
                lambda: nested(f'=== "{self.words()}"'),
                lambda: nested(f"[^{self.keep()}]: {self.words()}"),
            ]
            return self.rng.choice(leaves + containers * (depth < 2))()

        return self.lines(self.front_matter() + self.some([lambda: block(0)], "\n\n") + "\n")

    def mdx(self):
        blocks = [
            lambda: f"{self.spans()} {{{self.keep()} > 1}} <Icon a={{{self.keep()}}} /> door",
            lambda: f'<Tab id="{self.keep()}" label="red door">\n    {self.spans()}\n</Tab>',
            lambda: f":::{self.keep()}[{self.words()}]\n{self.spans()}\n:::",
            lambda: f"import Red from '{self.keep()}';",
        ]
        return self.lines(self.front_matter() + self.some(blocks, "\n\n") + "\n")

    def cues(self, decimal):
        def line():
            makers = [self.words, self.words, lambda: f"<font {self.keep()}>{self.words()}</font>"]
            return self.rng.choice(["", "", "- "]) + self.some(makers, " ")

        times = "{0}\n00:00:0{0}{1}000 --> 00:00:0{0}{1}900\n"
        numbers = range(1, self.rng.randint(2, 6))
        return "\n".join(
            times.format(n, decimal) + self.some([line], "\n", 2) + "\n" for n in numbers
        )

    def srt(self):
        return self.lines(self.cues(","))

    def vtt(self):
        return self.lines(f"WEBVTT\n\nNOTE {self.keep()}\n\n{self.cues('.')}")

    def ass(self):
        def text():
            makers = [*[self.words] * 3, lambda: f"{{\\i1}}{self.words()}{{\\i0}}"]
            start = self.rng.choice(["", "", "- ", f"{{\\fn{self.keep()}}}"])
            return start + self.some(makers, self.rng.choice([" ", "\\N"]))

        head = "[Script Info]\nScriptType: v4.00+\n\n[Events]\nFormat: "
        head += "Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
        line = "Dialogue: 0,0:00:0{0}.00,0:00:0{0}.90,Default,,0,0,0,,{1}\n"
        return self.lines(head + "".join(line.format(n, text()) for n in range(5)))

    def message(self):
        makers = [self.words, self.words, lambda: f'<a id="{self.keep()}">{self.words()}</a>']
        return self.some(makers, self.rng.choice([" ", "\n"]))

    def json(self, depth=0):
        def value(depth):
            if depth < 3 and self.rng.random() < 0.4:
                return {self.keep(): value(depth + 1), self.keep(): [value(depth + 1), 1.5, None]}
            return self.message()

        options = {"indent": self.rng.choice([None, 2]), "ensure_ascii": self.rng.random() < 0.5}
        return self.lines(json.dumps({self.keep(): value(0)}, **options))

    def po(self):
        catalogue = polib.POFile(wrapwidth=0)
        catalogue.metadata = {"Language": "de", "Plural-Forms": "nplurals=2; plural=(n != 1);"}
        for _ in range(self.rng.randint(1, 5)):
            fields = self.rng.choice(
                [
                    {},
                    {"msgstr": self.keep()},
                    {"flags": ["c-format"], "comment": self.keep()},
                    {"msgid_plural": self.words(), "msgstr_plural": {0: "", 1: ""}},
                    {"obsolete": True, "flags": ["fuzzy"]},
                ]
            )
            catalogue.append(polib.POEntry(msgctxt=self.keep(), msgid=self.message(), **fields))
        return self.lines(str(catalogue))

    def txt(self):
        def wrapped():
            return textwrap.fill(self.some([self.words], " ", 12) + ".", 40, subsequent_indent=" ")

        makers = [self.words, lambda: "", lambda: "\t" + self.words(), wrapped]
        return self.lines(self.some(makers, "\n"))

    def texts(self):
        """Of a string file, by key."""
        signs = ["", "", " it's", ' "red"', ": #1", " \\ door", "  42 ", " & 😀"]
        count = self.rng.randint(1, 4)
        return {self.keep(): self.message() + self.rng.choice(signs) for _ in range(count)}

    def arb(self):
        notes = {f"@{self.keep()}": {"description": self.keep()}}
        return self.lines(json.dumps({"@@locale": "de"} | self.texts() | notes, indent=2))

    def yml(self):
        tree = {"de": self.texts() | {self.keep(): [*self.texts().values(), 1, None, self.texts()]}}
        style, flow = self.rng.choice([None, None, "'", '"', "|", ">"]), self.rng.random() < 0.2
        text = yaml.safe_dump(
            tree, default_style=style, default_flow_style=flow, allow_unicode=True, width=30
        )
        return self.lines(f"# {self.keep()}\n{text}")

    def properties(self):
        def spelled(text):
            return text.replace("\\", "\\\\").replace("\n", "\\n\\\n   ")

        entries = self.texts().items()
        signs = ["=", " = ", ":", " "]
        lines = (f"{key}{self.rng.choice(signs)}{spelled(text)}\n" for key, text in entries)
        return self.lines(f"# {self.keep()}\n" + "".join(lines))

    def strings(self):
        lines = (
            f'/* {self.keep()} */\n"{key}" = {json.dumps(text, ensure_ascii=False)};\n'
            for key, text in self.texts().items()
        )
        return self.lines("".join(lines))

    def stringsdict(self):
        def entry(text):
            forms = {"NSStringFormatSpecTypeKey": "NSStringPluralRuleType", "one": self.words()}
            return {"NSStringLocalizedFormatKey": self.words(), "n": forms | {"other": text}}

        entries = {key: entry(text) for key, text in self.texts().items()}
        return self.lines(plistlib.dumps(entries).decode())

    def xcstrings(self):
        def entry(text):
            languages = self.rng.sample(["ar", "en", "fr"], self.rng.randint(0, 3))
            unit = {"stringUnit": {"state": "translated", "value": text}}
            return {"localizations": dict.fromkeys(sorted(languages), unit)} if languages else {}

        strings = {key: entry(text) for key, text in self.texts().items()}
        catalogue = {"sourceLanguage": "en", "strings": strings}
        return self.lines(json.dumps(catalogue, indent=self.rng.choice([None, 2, "\t"])))

    def android(self):
        makers = [
            *[self.words] * 3,
            lambda: f"<b>{self.words()}</b>",
            lambda: f"<xliff:g>{self.keep()}</xliff:g>",
            lambda: f"<![CDATA[<i>{self.words()}</i>]]>",
            lambda: self.rng.choice([r"it\'s", '"it\'s  red"', r"a\nb", "&amp;", r"\u00e9"]),
        ]
        strings = [
            lambda: f'<string name="{self.keep()}">{self.some(makers, " ")}</string>',
            lambda: f'<string name="{self.keep()}" translatable="false">{self.keep()}</string>',
        ]
        start = '<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">'
        return self.lines("\n".join([start, self.some(strings, "\n"), "</resources>"]))

    def xlf(self):
        makers = [
            *[self.words] * 3,
            lambda: f'<g id="{self.keep()}">{self.words()}</g>',
            lambda: f'<x id="{self.keep()}"/>',
            lambda: f'<ph id="1">{self.keep()}</ph>',
            lambda: '<bx id="{0}"/>{1}<ex id="{0}"/>'.format(self.keep(), self.words()),
        ]

        def unit():
            source = f"<source>{self.some(makers, ' ')}</source>"
            return f'<trans-unit id="{self.keep()}">\n{source}\n<note>red</note></trans-unit>'

        body = self.some([unit], "\n")
        return self.lines(f'<xliff><file target-language="de"><body>{body}</body></file></xliff>')
