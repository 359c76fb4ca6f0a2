"""DeepL's Node, Java and .NET clients send v3 glossaries as forms."""

import pytest

from tests.service.gateway.dialects.clients import new_glossary


def test_v3_with_the_real_node_client(start_app, run_node):
    seen = run_node("deepl_node.js", start_app())
    assert "Palast" in seen.pop("text")
    assert seen == {
        "created": [{"house": "Palast"}, {"R&D + 100%": "château"}],
        "updated": {"house": "Palast", "cat": "Kater", "a, b": "c"},
        "replaced": {"cat": "chat"},
        "renamed": "Bâtiments",
        "csv": {"house": "casă"},
        "left": [[{"sourceLangCode": "en", "targetLangCode": "de", "entryCount": 3}]],
    }


def dictionary(index, target="de", name="dictionaries[{}].{}", **more):
    fields = {"source_lang": "en", "target_lang": target, "entries": "cat\tKater", **more}
    return {name.format(index, field): value for field, value in fields.items()}


@pytest.fixture
def path(polyglot):
    path = f"/v3/glossaries/{new_glossary(polyglot).json()['glossary_id']}"
    yield path
    polyglot.delete(path)


def entries(http, path):
    reply = http.get(f"{path}/entries", params={"source_lang": "en", "target_lang": "de"})
    return reply.json()["dictionaries"][0]["entries"]


def test_dictionaries_are_taken_in_the_order_of_their_numbers(polyglot, path):
    form = dictionary(10, "he", entries_format="") | dictionary(2, "zh", "dictionaries[{}][{}]")
    reply = polyglot.patch(path, files={name: (None, value) for name, value in form.items()})
    assert [one["target_lang"] for one in reply.json()["dictionaries"]] == ["de", "zh", "he"]


@pytest.mark.parametrize("name", ["{1}", "dictionaries[{}].{}"])
def test_put_takes_one_dictionary_as_a_form(polyglot, path, name):
    assert polyglot.put(f"{path}/dictionaries", data=dictionary(0, name=name)).status_code == 200
    two = dictionary(0, entries="a\tb") | dictionary(1, "he")
    assert polyglot.put(f"{path}/dictionaries", data=two).status_code == 400
    assert entries(polyglot, path) == "cat\tKater"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "nothing to change"),
        ({"json": {"dictionary": []}}, "nothing to change"),
        ({"content": '{"name": "No content type"}'}, "nothing to change"),
        ({"data": dictionary(0, name="{1}")}, "nothing to change"),
        ({"data": {"name": "New", "dictionaries[0].source_lang": "en"}}, "0.target_lang"),
    ],
)
def test_a_patch_that_is_not_understood_is_refused(polyglot, path, body, message):
    before = polyglot.get(path).json()
    reply = polyglot.patch(path, **body)
    assert reply.status_code == 400
    assert message in reply.json()["message"]
    assert polyglot.get(path).json() == before
