"""Android's folder names, and links that break where a translation goes."""

from pathlib import Path

import pytest

from tests.service.project.conftest import read, snapshot, write
from tolka.errors import TolkaError
from tolka.project.android import language_of, qualifier

STRINGS = '<resources><string name="a">Red door</string></resources>'
BY_ANDROID = "-o", "res/values-{android}/{stem}{ext}", "--update"


@pytest.mark.parametrize(
    ("language", "name"),
    [
        ("de", "de"),
        ("fil", "fil"),
        ("pt-BR", "pt-rBR"),
        ("zh-TW", "zh-rTW"),
        ("zh-Hant", "b+zh+Hant"),
        ("es-419", "b+es+419"),
        ("sr-Latn-RS", "b+sr+Latn+RS"),
    ],
)
def test_android_spells_a_language_its_own_way(language, name):
    assert qualifier(language) == qualifier(language.lower().replace("-", "_")) == name
    assert language_of(name) == language


def test_android_folders_are_written_and_not_taken_for_sources(tolka):
    for folder in "values", "values-pt-rBR", "values-b+zh+Hant":
        write(f"res/{folder}/strings.xml", STRINGS)
    assert "Passed over 2" in tolka("res", *BY_ANDROID, to="de,fr-CA")
    assert "RED DOOR" in read("res/values-de/strings.xml")
    assert "RED DOOR" in read("res/values-fr-rCA/strings.xml")
    Path("tolka.lock").unlink()
    assert "2 up to date" in tolka("res", *BY_ANDROID, to="de,fr-CA")


@pytest.mark.parametrize("folder", ["values-{lang}", "values-fr-CA", "values-{lang}-night"])
def test_an_invalid_android_folder_is_refused_with_its_right_name(tolka, folder):
    write("res/values/strings.xml", STRINGS)
    before = snapshot()
    with pytest.raises(TolkaError, match=r"needs values-fr-rCA.*\{android\}"):
        tolka("res/values/strings.xml", "-o", f"res/{folder}/strings.xml", to="fr-CA")
    assert snapshot() == before


def test_androids_spelling_as_a_language_is_explained(tolka):
    with pytest.raises(TolkaError, match=r"--to fr-CA, and write \{android\}"):
        tolka("strings.xml", *BY_ANDROID, to="fr-rCA")


PAGES = {
    "page.md": "![Plan](plan.svg)\n\n[Next](sub/next.md#top), [all](sub/), [file][a], "
    "[web](https://example.org/plan.svg), [lost](lost.png), `[code](code.png)`\n\n"
    "[a]: <my file.zip>\n",
    "page.html": '<p><img src="plan.svg?v=2"><a href="sub/next.md">Next</a> '
    '<a href="my%20file.zip">File</a> <a href="http://[">Bad</a> <a href="#top">Top</a></p>',
}


@pytest.mark.parametrize("name", PAGES)
def test_links_that_the_move_breaks_are_named(tolka, name):
    write(f"docs/{name}", PAGES[name])
    for other in "plan.svg", "my file.zip", "code.png", "sub/next.md":
        write(f"docs/{other}", "Red door")
    said = tolka("docs", "-o", "i18n/{lang}/{path}")
    assert f"nowhere from i18n/de/{name}: plan.svg, my file.zip. " in said
    assert said.count("[broken_link]") == 1

    write("i18n/de/plan.svg", "")
    assert f"{name}: my file.zip. " in tolka(f"docs/{name}", "-o", f"i18n/de/{name}")
    assert "broken_link" not in tolka("docs", "-o", "docs/{dir}/{stem}.{lang}{ext}")
