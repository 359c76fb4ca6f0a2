"""The Markdown of MkDocs, Docusaurus, Hugo and Pandoc. In each case, «…» marks what is prose."""

import json
import re
import tomllib

import markdown
import pytest
import yaml

from tests.service.formats.translators import file, markup, passages, saying, shout
from tolka import formats
from tolka.errors import TolkaError

MKDOCS = [
    '!!! warning inline end "«Data loss»"\n\n    «One».\n\n\n    «Two».\n\n        code\n\n«Three»',
    '«text»\n???+ note "«note»"\n    - «one»\n\n        === "«tab»"\n\n            «two»\n',
    '===+ "«One»"\n\n\t«body»\n\n=== "«Two» `b`"\n    ```\n    code\n    ```\n',
    '!!! note ""\n\n    «body»\n\n!!! tip\n«no body»\n\n    code',
    '> !!! note "«a»"\n>\n>     «body»',
    "/// note | «Title»\n    open: true\n\n«body»\n///",
    "«Term»\n:   «One».\n\n    «Two».\n: «Three»\n\n«a»\n«b»\n: «c»",
    "«One».[^a][^b]\n\n[^a]: «Two».\n[^b]:\n    «Three».\n\n    «Four».",
    "==«One two»== «and» ^^«three»^^, «but» «a == b» «and» H~2~O",
    "«One» {--«two»--} {++«three»++} {~~«a»~>«b»~~} {==«c»==}{>>«d»<<}\n\n{==\n\n«e»\n\n==}",
    "«Press» ++ctrl+alt+del++ «or» :material-tab:{ .lg .middle } «now»",
    '[«Send»](a){ .md-button title="«Send it»" } «or» ![«a»](b){ align=left width="300" }',
    "«One»\n{: .note #first }\n\n*[HTML]: «Hyper Text»\n\n[TOC]",
    '--8<-- "some file.md"\n\n--8<--\none.md\n--8<--\n\n::: my.module\n  options:\n    a: b\n',
    '<div class="grid cards" markdown>\n\n-   :zap: __«One»__\n\n    ---\n\n    «Two»\n\n</div>',
    "«So» \\(a_b + c\\) «holds».\n\n\\[\nx = a\n\\]",
]
DOCUSAURUS = [
    ":::tip[«Some» *«title»*]{#id}\n«body»\n:::\n\n::::note «A title»\n- «one»\n::::",
    '<Tabs\n  values={[\n    {label: "a > b"},\n\n  ]}>\n  <TabItem value="a" label="«An apple»" '
    "default>\n    «One» *«two»*\n\n    ```js\n    code\n    ```\n  </TabItem>\n</Tabs>\n\n    ",
    '«See» <Link to={a > b ? "c" : "d"} title={name}>«the guide»</Link> «and» <Icon.Big />.',
    '<CodeBlock language="js">\nlet a\n\nlet b\n</CodeBlock>\n\n«One» {/* a note */} «two»',
    "{/* a note\n\nthat goes on */}\n\n<div style={{color: 'red'}}>\n«One»\n</div>",
]
HUGO = [
    '{{< figure src="a b.png"\n  alt="«A house»" >}}\n«One»\n{{% note %}}\n«Two»\n{{% /note %}}',
    '«See» [«the guide»]({{< ref "a.md#b" >}}) «or» {{< icon name="red door" >}} «now».',
    '«See» [«it»][a].\n\n[a]: {{< relref "a b" >}}',
    "{{< highlight go >}}\nfunc main\n\nreturn\n{{< /highlight >}}\n«One»",
    '{{< tabs >}}\n  {{< tab label="«One»" >}}\n    «Two»\n  {{< /tab >}}\n{{< /tabs >}}',
]
PANDOC = [
    '::: {.callout-note title="«A title»"}\n«body»\n:::\n\n::::: Warning :::::\n«One»\n:::::',
    "«One» [«two»]{.smallcaps} [see @doe99, p. 3] «three».^[«A» *«note»*.] «Four».",
    "% «A title»\n\n| «one line»\n| «another»\n\na. «first»\nb. «second»\n\nTable: «Sizes»",
    "\\newpage\n\n\\begin{tabular}{ll}\nage & size\n\\end{tabular}\n\n«Term»\n  ~ «meaning»",
]
MDX = [
    "«Hello» {user.name + ' of ' + {a: 1}.a} «and» <>«you»</>.\n\n    «no code»",
    "<details>\n<summary>«More»</summary>\n«One» **«two»**\n</details>\n\n{list.map(a => (\n\nb))}",
]


def source_and_result(case):
    return re.sub("[«»]", "", case), re.sub("«(.*?)»", lambda prose: prose[1].upper(), case)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", MKDOCS + DOCUSAURUS + HUGO + PANDOC)
def test_only_the_prose_changes(case, newline):
    source, expected = source_and_result(case.replace("\n", newline))
    assert file(source, "a.md") == expected


@pytest.mark.parametrize("case", DOCUSAURUS + MDX)
def test_only_the_prose_changes_in_mdx(case):
    source, expected = source_and_result(case)
    assert file(source, "a.mdx") == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A ==red== door[^1] and [b](c){ .d } too", ["A red door and b too"]),
        ("One^[A note.] two", ["A note.", "One two"]),
        ("If a==b or c == d, use C++ or x^2", ["If a==b or c == d, use C++ or x^2"]),
        ("Use <Link to='a'>the\nguide</Link> now", ["Use the guide now"]),
    ],
)
def test_what_the_model_sees(source, expected):
    assert passages(source, "markdown") == expected


def test_a_translation_never_becomes_an_expression_or_a_definition():
    assert file("Text", "a.mdx", saying("a {b} < c")) == "a \\{b\\} \\< c"
    assert "\n:" not in markup("One two\nthree four", "markdown", saying("Un deux : trois tres"))


def test_a_translation_never_ends_a_parameter():
    result = file('{{< figure alt="Text" >}}', "a.md", saying('a "b" \\'))
    assert result == '{{< figure alt="a “b” ∖" >}}'


def test_a_table_that_is_laid_out_with_spaces_is_kept_with_a_warning():
    source = "one\n\n+-----+-----+\n| a   | b   |\n+-----+-----+\n\nc     d\n----  ----\ne     f\n"
    assert file(source, "a.md") == source.replace("one", "ONE")
    warnings = formats.read(source.encode(), "a.md", "de").warnings
    assert [warning.where for warning in warnings] == ["line 3", "line 7"]


@pytest.mark.parametrize("line", ["!!! note", "<Tab>", "[^a]: b"])
def test_deep_containers_are_refused(line):
    with pytest.raises(TolkaError, match="nested"):
        file("".join(f"{'    ' * depth}{line}\n\n" for depth in range(200)), "a.md")


@pytest.mark.parametrize(
    "translation", ["Ein Haus", "a: b #c", 'it\'s "x" \\', "true", "- 1", "12"]
)
@pytest.mark.parametrize(
    "value", ["A house", "'A house'", '"A house"', "A\n  house", ">-\n  A\n  house", "&a A house"]
)
def test_front_matter_stays_valid_yaml(value, translation):
    source = f"---\nseo:\n  title: No\ntitle: {value}\n# a note\ntags: [title, no]\n---\n"
    result = file(source, "a.md", saying(translation))
    assert yaml.safe_load(result[4:-4]) == yaml.safe_load(source[4:-4]) | {"title": translation}
    assert "\n# a note\n" in result


def test_front_matter_in_toml_and_json():
    source = '+++\ntitle = \'a\'\ndescription = """\nb"""\n[menu]\ntitle = \'c\'\n+++\n'
    expected = {"title": "A", "description": "B", "menu": {"title": "c"}}
    assert tomllib.loads(file(source, "a.md")[4:-4]) == expected
    result = file('{\n\t"title": "a",\n\t"slug": "b"\n}\n', "a.md")
    assert json.loads(result) == {"title": "A", "slug": "b"}


def test_broken_front_matter_is_kept_with_a_warning():
    source = "---\ntitle: a: b\n---\n"
    assert file(source + "c", "a.md") == source + "C"
    [warning] = formats.read(source.encode(), "a.md", "de").warnings
    assert "front matter" in warning.message


def test_aliases_in_front_matter_are_not_expanded_and_nesting_is_limited():
    lines = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(100))
    source = f"---\nk0: &k0 a\n{lines}title: *k100\n---\n"
    assert file(source, "a.md") == source
    with pytest.raises(TolkaError, match="nested"):
        file(f"---\na: {'[' * 5000}\n---\n", "a.md")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("## Set *it* `up` ##", '## Neu<a id="set-it-up"></a> ##'),
        ("Q & A\n---", 'Neu<a id="q--a"></a><a id="q-a"></a>\n---'),
        ("## Old { .big }", '## Neu<a id="old"></a> { .big }'),
        ("## Old {#mine}", "## Neu {#mine}"),
        ("## NEU!", "## Neu"),
        ("---\nweight: 1\n---\n## Q & A", "---\nweight: 1\n---\n## Neu {#q--a}"),
        ("{{< toc >}}\n## Old {.big}", "{{< toc >}}\n## Neu {.big #old}"),
        ("---\ncsl: a\n---\n## 1. Use v2.0", "---\ncsl: a\n---\n## Neu {#use-v2.0}"),
    ],
)
def test_a_heading_keeps_its_anchor(source, expected):
    def translate(passage):
        return saying("Neu" + "\ufffc" * len(passage.kept))(passage)

    assert re.sub(r"\*|`up`", "", file(source, "a.md", translate)) == expected


def test_mkdocs_finds_every_old_anchor():
    def anchors(text):
        return set(re.findall(r'id="(.*?)"', markdown.markdown(text, extensions=["toc"])))

    source = "# Usage\n\n## Sub- and café\n\n## Usage\n\n## [A link](b), too\n"
    assert anchors(source) < anchors(file(source, "a.md", saying("a", "b", "c", "d@link e")))


def test_in_a_piece_of_markup_only_linked_headings_get_an_anchor():
    result = markup("# One\n# Two\n[go](#two)", "markdown", saying("Eins", "Zwei", "los"))
    assert result == '# Eins\n# Zwei<a id="two"></a>\n[los](#two)'


@pytest.mark.parametrize(
    "case",
    [
        '<meta content="«a b»" name="Description"><meta name="viewport" content="width">',
        '<meta property="og:title" content="«a»"><meta property="og:type" content="website">',
        '<input type=submit value="«go»"><input type="text" value="a">',
        '<button value="b">«c»</button>',
        '<optgroup label="«a»"><option value="b">«c»</option></optgroup>',
        '<i class="big material-symbols-outlined" title="«bin»">delete</i> «it»',
        "«it» <mat-icon>a</mat-icon>",
    ],
)
def test_what_a_visitor_reads_in_html(case):
    source, expected = source_and_result(case)
    assert markup(source, "html") == expected


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("<html lang=en xml:lang='en'>", "PT_br", "<html lang=pt-BR xml:lang='pt-BR'>"),
        ("<HTML>", "ar", '<HTML lang="ar" dir="rtl">'),
        ('<html dir="rtl" lang="he">', "de", '<html dir="ltr" lang="de">'),
        ('<html lang="{{ lang }}">', "de", '<html lang="{{ lang }}">'),
        ("<html lang=en><p lang=en><i lang=fr>", "de", "<html lang=de><p lang=de><i lang=fr>"),
    ],
)
def test_a_page_states_its_new_language(source, target, expected):
    assert file(source, "a.html", shout, target) == expected
    assert markup(source, "html", target_lang=target) == expected
