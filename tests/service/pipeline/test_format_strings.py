"""A percent sign that the model writes into a format string is doubled, and no other is."""

import json

import pytest

from tests.fixtures.backends import pipeline_of
from tolka.memory.memory import Memory
from tolka.pipeline.options import Options


@pytest.fixture
def signs(scripted):
    return scripted(lambda text, request: text.replace("percent", "%").replace("Got", "Habe"))


@pytest.fixture
def translate_file(served_checkpoints, signs):
    async def run(content, name, **options):
        options = Options("de", "en", **options)
        file, _ = await pipeline_of(served_checkpoints, signs).translate_file(
            content.encode(), name, options
        )
        return file.content.decode()

    return run


@pytest.mark.parametrize("language", ["de", "fr", "ro"])
async def test_the_real_models_translation_can_be_formatted(translate, language):
    for source in ("Downloaded %d percent", "The battery is at %d percent.", "Save %d percent"):
        assert "7" in (await translate(source, to=language)).text % 7


@pytest.mark.parametrize(
    "directive", ["%d", "%,d", "%1$,d", "%.1f", "%(done)d", "%lld", "%@", "%1$(km).1f", "%<n>d"]
)
async def test_the_sign_is_doubled_in_plain_text(translate, signs, directive):
    result = await translate(f"Got {directive} percent now. Got ten percent more.", signs)
    assert result.text == f"Habe {directive} %% now. Habe ten %% more."


@pytest.mark.parametrize(
    "other", ["ten", "%{count}", "%1", "%L1", "%n", "{0}", "%count%", "%site", "%%NAME%%", "%d%"]
)
async def test_the_sign_stays_single_in_any_other_text(translate, signs, other):
    result = await translate(f"Got {other} of one percent today.", signs)
    assert result.text == f"Habe {other} of one % today."


async def test_the_sources_own_signs_stay_as_they_are(translate, signs):
    source = "Got %d%% of one percent from https://example.org/a%20b today.%n"
    expected = source.replace("Got", "Habe").replace("percent", "%%")
    assert (await translate(source, signs)).text == expected


async def test_raw_output_is_not_changed(translate, signs):
    assert (await translate("Got %d percent", signs, raw=True)).text == "Habe %d %"


async def test_a_persons_translation_is_not_changed(translate, signs):
    memory = Memory([("Got %d percent of %s", "Von %2$s sind %1$d %% da")], "en", "de")
    result = await translate("Got %d percent of %s", signs, memory=memory)
    assert result.text == "Von %2$s sind %1$d %% da"


ANDROID = "<resources xmlns:xliff='x'>%s</resources>"
XLIFF = "<xliff version='1.2'><file><body><trans-unit id='a'>%s</trans-unit></body></file></xliff>"
PLIST = "<plist><dict><key>a</key><dict><key>t</key><string>NSStringPluralRuleType</string>%s"
PLIST += "</dict></dict></plist>"


def catalogue(localization):
    strings = {"a": {"localizations": {"en": localization}}}
    return json.dumps({"sourceLanguage": "en", "strings": strings})


def unit(text):
    return {"stringUnit": {"state": "translated", "value": text}}


def po(flags, text):
    return f'#, {flags}\nmsgid "{text}"\nmsgstr ""\n'


DOUBLED = [
    ("a.txt", "Got 5% of it.\n\nGot %d percent now"),
    ("a.json", '{"a": "Got %d percent now"}'),
    ("a.json", '{"a": "<p>Got %d files</p><p>Got one percent now</p>"}'),
    ("a.yml", "a: Got %d percent now"),
    ("a.properties", "a=Got %,d percent now"),
    ("a.strings", '"a" = "Got %@ percent now";'),
    ("a.xml", "<root><value>Got %d percent now</value></root>"),
    ("a.xml", ANDROID % '<string name="a">Got %1$d percent now</string>'),
    ("a.xml", ANDROID % '<string name="a" formatted="false">Got %s and %d percent now</string>'),
    (
        "a.xml",
        ANDROID % '<string name="a">Got <xliff:g example="5%">%s</xliff:g> percent now</string>',
    ),
    (
        "a.xml",
        ANDROID % '<plurals name="a"><item quantity="one">Got one percent now</item>'
        '<item quantity="other">Got %d parts</item></plurals>',
    ),
    ("a.xlf", XLIFF % '<source>Got <x id="1" equiv-text="%d"/> percent now</source>'),
    ("a.stringsdict", PLIST % "<key>one</key><string>Got one percent now</string>"),
    ("a.xcstrings", catalogue(unit("Got %lld percent now"))),
    ("a.xcstrings", catalogue({"variations": {"plural": {"one": unit("Got one percent now")}}})),
    ("a.po", po("c-format", "Got %d percent now")),
    ("a.po", po("python-format, no-c-format", "Got one percent now")),
    ("a.po", po("no-wrap", "Got %d percent now")),
    ("a.po", 'msgid "Got one percent now"\nmsgid_plural "Got %d parts"\nmsgstr[0] ""\n'),
]
SINGLE = [
    ("a.txt", "Got %d files.\n\nGot one percent now"),
    ("a.md", "Got `%d` percent now"),
    ("a.json", '{"a": "Got %d files", "b": "Got {{count}} percent now"}'),
    ("a.yml", "a: Got %{count} percent now"),
    ("a.properties", "a=Got {0} percent now"),
    ("a.xml", ANDROID % '<string name="a">Got one percent now</string>'),
    ("a.xml", ANDROID % '<string name="a" formatted="false">Got %d percent now</string>'),
    ("a.po", po("no-c-format", "Got %d percent now")),
    ("a.po", po("qt-format", "Got %1s percent now")),
]


@pytest.mark.parametrize(
    ("name", "content", "sign"),
    [(*each, "%%") for each in DOUBLED] + [(*each, "%") for each in SINGLE],
)
async def test_a_file_says_which_strings_are_formatted(translate_file, name, content, sign):
    assert f" {sign} now" in await translate_file(content, name)
