"""Which lines of a PDF belong together, in what order, and how their translation is laid out."""

import pytest

from tests.service.formats.pdf import pages
from tests.service.formats.pdf.pages import lines, made, passages, runs, together, translated
from tests.service.formats.translators import saying, shout

FIRST = (
    "The committee met in the old library",
    "on a rainy morning, and it talked with",
    "Ann Miller about the plans for a new",
    "garden on the bank of the river.",
)
SECOND = (
    "Several members wanted more trees",
    "along the path, while others spoke of",
    "meadows, as did our two guests from",
    "Paris, who had seen many of them.",
)


def at(x, y, text, size=10):
    return together(lambda canvas: canvas.setFont("Helvetica", size), lines(text, x=x, y=y))


@pytest.mark.parametrize(
    "texts",
    [
        ("Best regards,", "Ann Miller"),
        ("Institute for Clarity in Documentation", "Dublin, Ireland"),
        ("Hekla, Iceland", "ann@example.org"),
        ("Computer: works well with spreadsheets and with slides", "Language: fluent in Spanish"),
        ("Errors should never pass silently.", "Unless they are silenced.", "Now is better."),
        ("* This may include an estimated sales tax", "** This is no invoice"),
        ("apple", "carrot"),
    ],
    ids=lambda texts: texts[0],
)
def test_lines_that_were_ended_by_hand_stay_apart(texts):
    assert passages(made(lines(*texts))) == [each.lstrip("* ") for each in texts]


def test_a_large_address_is_no_heading():
    address = "Ann Miller", "Garden Street 32", "1025 Amsterdam"
    large = (at(40, 250 - 15 * n, text, 13) for n, text in enumerate(address))
    page = together(lines(*FIRST, y=100), *large)
    assert passages(made(page))[1:] == list(address)


@pytest.mark.parametrize(
    "texts",
    [
        ("I would like the story of", "Reliance to be told"),
        ("Finding root causes:", "human factors"),
    ],
    ids=lambda texts: texts[0],
)
def test_a_sentence_in_a_narrow_column_is_whole(texts):
    assert passages(made(lines(*texts))) == [" ".join(texts).strip()]


@pytest.mark.parametrize("bullet", ["tab", "shape"])
def test_items_in_lower_case_are_known_by_their_bullets(bullet):
    items = "apples from the old orchard by the river", "pears from the market"

    def page(canvas):
        for y, item in zip((250, 238), items, strict=True):
            canvas.drawString(40, y, "•") if bullet == "tab" else canvas.circle(
                48, y + 3, 1.5, 0, 1
            )
            canvas.drawString(58, y, item)

    assert passages(made(page)) == list(items)


def test_rows_that_end_in_figures_stay_apart():
    labels = "Subscriptions and all of their options", "Calls"
    assert passages(made(together(lines(*labels), lines("24.99", "0.00", x=300)))) == list(labels)


def test_cells_that_are_close_or_evenly_spaced_stay_apart():
    close = together(at(40, 250, "Quantity"), at(84, 250, "Unit price"))
    even = together(at(40, 200, "Command"), at(97, 200, "A Number"), at(154, 200, "Notes"))
    assert passages(made(close, even)) == ["Quantity", "Unit price", "Command", "A Number", "Notes"]


def test_a_large_figure_stays_apart_from_its_unit_and_a_lone_number_is_kept():
    page = together(at(40, 250, "845", 25), at(86, 250, "million"), at(40, 200, "IV."))
    assert passages(made(page)) == ["million"]


def test_code_under_a_sentence_is_no_part_of_it():
    intro = "Start the program with the command"
    page = together(lines(intro, intro), runs(("Courier", "make all"), x=70, y=226))
    assert "\ufffc" not in "".join(passages(made(page)))


@pytest.mark.parametrize("order", ["row by row", "right first"])
def test_columns_are_read_by_their_places(order):
    left, right = (*FIRST, "", *SECOND[:2]), (*SECOND[2:], "", *FIRST)
    cells = [(x, 250 - 12 * n, each[n]) for x, each in ((20, left), (210, right)) for n in range(7)]
    cells.sort(key=lambda cell: -cell[1 if order == "row by row" else 0])
    page = together(*(at(*cell) for cell in cells if cell[2]))
    assert passages(made(page)) == [" ".join(each) for each in (FIRST, SECOND, FIRST)]


@pytest.mark.parametrize(
    ("start", "end"),
    [("example.org/trees-", "and-ponds"), ("www.example.", "org/trees"), ("a.org/?tree=", "Oak")],
)
def test_an_address_that_a_line_end_breaks_is_whole(start, end):
    page = lines(f"The plans can be seen at https://{start}", f"{end} until May.")
    assert passages(made(page)) == [f"The plans can be seen at https://{start}{end} until May."]


def test_a_drop_cap_joins_its_word():
    page = together(
        at(36, 226, "T", 44),
        at(64, 250, "he committee met in the old library"),
        at(64, 238, "on a rainy morning, and it talked"),
        at(64, 226, "about the plans for a new garden"),
        at(36, 214, "on the bank of the river."),
    )
    [passage] = passages(made(page))
    content, _ = translated(made(page), shout)
    assert passage.startswith("The committee") and pages.text_of(content) == passage.upper()
    assert len({each.size for each in pages.characters(content)}) == 1


def test_items_get_one_size_and_a_heading_keeps_its_own():
    page = together(lines("Plans", y=270), lines("• Dig", "• Plant", "• Water", "• Wait"))
    long = "Bäume " + "und viele Sträucher " * 3 + "im Garten"
    content, warnings = translated(made(page), saying("Pläne", "Graben", long, "Gießen", "Warten"))
    sizes = [pages.word(content, each)[0].size for each in ("Pläne", "Graben", "Bäume", "Gießen")]
    assert sizes[0] == 10 > sizes[1] == sizes[2] == sizes[3] and not warnings


def test_an_items_own_number_does_not_indent_its_other_lines():
    item = lines("1. The committee met in the old library", "on a rainy morning.")
    page = together(item, lambda canvas: canvas.line(220, 200, 220, 280))
    content, _ = translated(made(page), saying("Erstens" + " x" * 13 + " Donaudampfschiff fuhr"))
    assert pages.word(content, "Donau")[0].box[0] == pytest.approx(40, abs=1.5)


def test_long_code_in_a_sentence_is_broken_at_its_spaces():
    code = "make all the trees grow fast"
    page = runs(("Helvetica", "Now just run "), ("Courier", code))
    content, _ = translated(
        made(page), saying("Führen Sie jetzt bitte einfach den Befehl \ufffc aus")
    )
    first, make, fast = (pages.word(content, each)[0] for each in ("Führen", "make", "fast"))
    assert first.box[1] == pytest.approx(make.box[1], abs=1) and fast.box[1] < make.box[1] - 8
    assert code in pages.text_of(content)


def test_translations_that_grow_towards_each_other_keep_apart():
    page = together(at(40, 250, "Tree"), lambda canvas: canvas.drawRightString(360, 250, "Place"))
    for count in range(36, 42):
        content, _ = translated(made(page), saying("A" + "x" * 23 + "Z", "B" + "x" * count))
        assert pages.word(content, "B")[0].box[0] - pages.word(content, "Z")[0].box[2] > 5


def test_a_lowered_letter_stays_in_its_word():
    page = together(at(40, 250, "We use BibT"), at(96, 247, "E"), at(102.5, 250, "X for that."))
    assert passages(made(page)) == ["We use BibTEX for that."]


def test_a_translation_goes_around_a_glyph_that_stays_in_its_paragraph():
    def mirrored(canvas):
        canvas.scale(-1, 1)
        canvas.drawString(-190, 238, "E")

    page = together(lines(FIRST[0], "on a rainy morning, and it talked", *FIRST[2:]), mirrored)
    content, warnings = translated(made(page), pages.longer)
    assert (pages.overlaps(content), warnings) == ([], ())


def test_headers_in_pairs_are_no_stretched_line():
    cells = {40: "Input", 74: "Command", 240: "Display", 285: "Code"}
    page = together(*(at(x, 250, text) for x, text in cells.items()))
    assert passages(made(page)) == list(cells.values())


def test_a_fraction_with_a_small_denominator_does_not_end_its_line():
    def draw(canvas):
        text = canvas.beginText(40, 250)
        for size, rise, part in (
            (10, 0, "Up to "),
            (5, 3, "1"),
            (10, 0, "/"),
            (5, 0, "4"),
            (10, 0, " inch"),
        ):
            text.setFont("Helvetica", size)
            text.setRise(rise)
            text.textOut(part)
        canvas.drawText(text)

    assert passages(made(draw)) == ["Up to \ufffc inch"]
