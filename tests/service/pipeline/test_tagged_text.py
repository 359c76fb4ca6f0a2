"""Tags in plain text, as browser extensions send them."""

import pytest


@pytest.mark.parametrize("to", ["de", "fr"])
@pytest.mark.parametrize(
    "source",
    [
        "Read the <i1>guide</i1> first.",
        "<b0>Click here</b0> to read the <i1>user guide</i1>.",
        "We bought a <a i=0>red</a> car.",
        "<a i=0>Contact</a><a i=1>About us</a>",
        "<b0>The house is small. We stay</b0> at home.",
        "Use the <code>print</code> function.",
    ],
)
async def test_tags_go_where_they_go_in_html(translate, source, to):
    as_html = await translate(source, to=to, format="html")
    assert (await translate(source, to=to)).text == as_html.text != source


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("Read the <i1>guide</i1> first.", {}),
        ("Read the <i1>guide</i1> first.", {"alignment": True}),
        ("{n, select, other {Read the <i1>guide</i1> now}}", {}),
    ],
)
async def test_a_tag_is_no_part_of_a_compound(translate, source, options):
    assert " <i1>Leitfaden</i1>" in (await translate(source, **options)).text


async def test_the_rest_stays_plain_text(translate):
    source = (
        "  The <b>house</b> is small and old.\r\n\r\n\tUse <br>, &amp; and `<b>a house</b>` here.\n"
    )
    first, second = (await translate(source)).text.split("\r\n\r\n\t")
    assert first == "  Das <b>Haus</b> ist klein und alt."
    assert all(part in second for part in ("<br>", " &amp; ", "`<b>a house</b>`", ".\n"))


@pytest.mark.parametrize("format", ["text", "html"])
async def test_a_tag_around_a_placeholder_takes_in_no_punctuation(translate, format):
    result = await translate("Thank you, <b>{name}</b>!", format=format)
    assert result.text.endswith(" <b>{name}</b>!")


async def test_tags_too_deep_for_markup_are_still_kept(translate):
    before, after = "<b>" * 150, "</b>" * 150
    result = await translate(f"{before}\nThe house is small.\n{after}")
    assert result.text == f"{before}\nDas Haus ist klein.\n{after}"


async def test_tags_that_the_model_leaves_empty_get_a_warning(translate, scripted):
    backend = scripted(lambda text, request: "Lies den Leitfaden X1 X2")
    result = await translate("Read the <i1>guide</i1>", backend, alignment=True)
    assert [warning.code for warning in result.warnings] == ["protected_span_moved"]
