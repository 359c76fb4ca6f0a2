"""A run that translates nothing says so, on the terminal and in its report."""

import json

import pytest

from tests.service.project.conftest import read, write

FILLED = {
    "a.po": 'msgid "Close the window"\nmsgstr "Fenster schließen"\n',
    "a.xlf": '<xliff version="1.2"><file source-language="en"><body><trans-unit id="a">'
    "<source>Close the window</source><target>Fenster schließen</target>"
    "</trans-unit></body></file></xliff>",
}


@pytest.mark.parametrize("name", FILLED)
@pytest.mark.parametrize("flags", [(), ("--update",)])
def test_a_filled_catalogue_is_not_copied_in_silence(tolka, name, flags):
    write(name, FILLED[name])
    said = tolka(name, "-o", "{lang}/{path}", "--report", "report.json", *flags, to="fr")
    assert "[nothing_translated]" in said
    row = json.loads(read("report.json"))[0]
    assert (row["source"], row["warnings"][0]["code"]) == ("", "nothing_translated")


def test_an_update_that_translates_or_has_nothing_to_do_is_quiet(tolka):
    write("a.po", FILLED["a.po"] + '\nmsgid "Red door"\nmsgstr ""\n')
    for _ in range(2):
        assert "nothing_translated" not in tolka("a.po", "-o", "{lang}/{path}", "--update")
