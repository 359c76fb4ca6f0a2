"""Short strings of user interfaces, which t5-small on its own damages or copies."""

import re

import pytest

from tests.fixtures.backends import pipeline_of
from tolka.pipeline.options import Options


async def test_an_ellipsis_gains_no_full_stop(translate):
    text = (await translate("Don’t worry — it’s fine…")).text
    assert text.endswith("…")
    assert not text.endswith(".…")


async def test_a_number_stays_tied_to_its_unit(translate):
    assert "5\u00a0kg" in (await translate("The parcel weighs 5\u00a0kg today.")).text


async def test_no_space_comes_between_a_protected_span_and_the_full_stop(translate):
    assert " ." not in (await translate("Use items[0] and user['name'] here.")).text


@pytest.mark.parametrize("text", ["Page %d of %d", "Good morning & welcome."])
async def test_a_short_string_is_never_copied_in_silence(translate, text):
    result = await translate(text)
    assert result.text != text or [warning.code for warning in result.warnings] == ["untranslated"]


async def test_the_format_of_a_file_overrules_its_extension(served_checkpoints, local_backend):
    page = b"<p>The house is small.</p><script>the house</script>"
    options = Options("de", format="html")
    file, _ = await pipeline_of(served_checkpoints, local_backend).translate_file(
        page, "page.dat", options
    )
    assert b"Haus" in file.content
    assert file.content.endswith(b"<script>the house</script>")


async def test_both_sides_of_a_separator_come_back(translate):
    left, right = (await translate("Sign in / Sign up")).text.split(" / ")
    assert "meld" in left.lower()
    assert right != "Sign up"


async def test_quoted_values_and_dunder_names_come_back(translate):
    source = "The value of __init__ must be 'true' or 'false' in the *new* house."
    text = (await translate(source, format="markdown")).text
    assert all(part in text for part in (" __init__ ", "'true'", "'false'", "Haus"))


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("list only the names", "-Liste nur die Namen", "Liste nur die Namen"),
        ("list only the names", "a) nur die Namen auflisten", "nur die Namen auflisten"),
        ("b) list the names", "b) die Namen auflisten", "b) die Namen auflisten"),
        ("minus five degrees", "-5 Grad Kälte", "-5 Grad Kälte"),
    ],
)
async def test_a_list_marker_that_the_model_adds_is_removed(
    translate, scripted, source, answer, expected
):
    assert (await translate(source, scripted(lambda *_: answer))).text == expected


@pytest.mark.parametrize("to", ["de", "fr"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Cannot load module {name}: {error}", r"\D*\{name\}[^:.]*: \{error\}"),
        ("Cannot convert links in %(file)s: %(reason)s", r".*%\(file\)s[^:.]*: %\(reason\)s"),
        ("%s: cannot stat %s: %s\n", r"%s ?: [^:]*%s[^:.]*: %s\n"),
        ("can't create directory '%s': %s", r"[^:.]+: %s"),
        ("the name cannot begin with '/': %s", r"[^:.]+: %s"),
        ("failed to discard cache for: %s", r"[^:.]+: %s"),
    ],
)
async def test_what_follows_a_colon_stays_last(translate, source, expected, to):
    text = (await translate(source, to=to)).text
    assert text != source
    assert re.fullmatch(expected, text), text


async def test_what_precedes_a_colon_stays_first(translate, scripted):
    backend = scripted(
        lambda text, request: "Die X1: Datei fehlt" if "X1" in text else "Datei fehlt"
    )
    assert (await translate("%s: file is missing", backend)).text == "%s: Datei fehlt"


@pytest.mark.parametrize("to", ["de", "fr", "ro"])
@pytest.mark.parametrize("label", ["Wave", "Week", "Day", "Slot"])
async def test_numbered_labels_get_one_wording_in_separate_requests(translate, label, to):
    texts = {n: (await translate(f"{label} {n}", to=to)).text for n in "1234567"}
    [wording] = {text.replace(n, "#") for n, text in texts.items()}
    assert wording.count("#") == 1


async def test_a_numbered_name_stays(translate):
    assert (await translate("Windows 11")).text == "Windows 11"
