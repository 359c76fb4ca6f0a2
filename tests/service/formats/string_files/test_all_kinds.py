import pytest

from tests.service.formats.translators import file
from tolka.errors import TolkaError
from tolka.memory.reading import read_parallel_text

CATALOGUE = '{"sourceLanguage": "en", "strings": {"a": %s}}'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<resources>\n<string>a & b</string></resources>", "line 2"),
        ("a.xml", "<resources>" + "<b>" * 200, "nested"),
        ("a.xlf", "<html/>", "not XLIFF"),
        ("a.stringsdict", "<plist><dict>\n<key>a</key></dict></plist>", "line 2"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', "line 2"),
        ("a.strings", '"a" = “b”;', "straight quotes"),
        ("a.strings", "/* a " * 100_000, "line 1"),
        ("a.xcstrings", "{}", "sourceLanguage"),
        ("a.xcstrings", CATALOGUE % '{"localizations": {"en": {"stringUnit": 1}}}', "“a”"),
        ("a.xcstrings", CATALOGUE % "[]", "“a”"),
        ("a.arb", "[]", "object"),
        ("a.arb", '{"a": "%s"}' % ("{n, select, plural{" * 200 + "}}" * 200), "nested"),
        ("a.yml", "a:\n\tc: d", "line 2: it has a tab"),
        ("a.yml", "é: é\n\x07", "line 2"),
        ("a.yml", "[" * 100_000, "nested"),
        ("a.yml", "en: {a: b}\nde: {a: c}", "several languages"),
        ("a.properties", "a=b\nc=C:\\users", "Line 2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_refused(name, content, message):
    with pytest.raises(TolkaError, match=message):
        file(content, name)


@pytest.mark.parametrize(
    ("extension", "layout"),
    [
        ("arb", '{{"@@locale": "{0}", "{1}": "{2}", "{3}": "{4}"}}'),
        ("yml", "{0}:\n  {1}: {2}\n  {3}: {4}"),
        ("properties", "{1}={2}\n{3}={4}"),
        ("strings", '{1} = "{2}"; {3} = "{4}";'),
        (
            "stringsdict",
            "<plist><dict><key>{1}</key><string>{2}</string>"
            "<key>{3}</key><string>{4}</string></dict></plist>",
        ),
        (
            "xml",
            '<resources><string name="{1}">{2}</string><string name="{3}">{4}</string></resources>',
        ),
    ],
)
def test_a_file_and_its_translation_pair_by_key(extension, layout, tmp_path):
    source, target = tmp_path / f"en.{extension}", tmp_path / f"de.{extension}"
    source.write_text(layout.format("en", "a", "House", "b", "Door"))
    target.write_text(layout.format("de", "b", "Tor", "a", "Haus"))
    pairs = read_parallel_text([f"{source}={target}"], "en", "de").pairs
    assert pairs == [("House", "Haus"), ("Door", "Tor")]
