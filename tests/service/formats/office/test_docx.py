import random
import re
from collections import Counter
from io import BytesIO
from xml.etree import ElementTree

import docx as python_docx
import pytest

from tests.service.formats.office.archives import archive, parts_of
from tests.service.formats.office.word import (
    BOLD,
    ITALIC,
    code,
    comment_end,
    comment_start,
    docx,
    field,
    field_start,
    link,
    outline,
    p,
    r,
    tracked,
    word_parts,
)
from tests.service.formats.translators import file, identity, saying, scrambler, shout
from tolka import formats
from tolka.errors import TolkaError

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
FOOTNOTE = r('<w:footnoteReference w:id="2"/>')
EQUATION = "<m:oMath><m:r><m:t>sin x</m:t></m:r></m:oMath>"
DELETED = tracked("del", r("<w:delText>old</w:delText>"))
PICTURE = r(
    '<w:drawing><wp:inline><wp:docPr id="1" name="Logo" descr="A cat"/></wp:inline></w:drawing>'
)
BOX = f"<w:txbxContent>{p('In a ', r('box', BOLD))}</w:txbxContent>"
TEXT_BOX = r(
    f'<mc:AlternateContent><mc:Choice Requires="wp"><w:drawing><wp:anchor simplePos="0">{BOX}'
    f"</wp:anchor></w:drawing></mc:Choice><mc:Fallback><w:pict><v:shape><v:textbox>{BOX}"
    "</v:textbox></v:shape></w:pict></mc:Fallback></mc:AlternateContent>"
)


def control(properties, *runs):
    content = f"<w:sdtContent>{''.join(runs)}</w:sdtContent>"
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr>{content}</w:sdt>"


def translated(body, translate=shout, target_lang="de"):
    return parts_of(file(docx(body), "a.docx", translate, target_lang))["word/document.xml"]


def texts(body):
    return [each.text for each in formats.read(docx(body), "a.docx", "de").passages]


def test_a_sentence_is_whole_however_the_editor_cut_it():
    body = p(
        '<w:r w:rsidR="00A1"><w:t>The gar</w:t></w:r><w:proofErr w:type="spellStart"/>',
        '<w:bookmarkStart w:id="0" w:name="_GoBack"/><w:bookmarkEnd w:id="0"/>',
        r("den", '<w:rFonts w:hint="eastAsia"/><w:noProof/><w:lang w:val="en-GB"/>'),
        r("<w:lastRenderedPageBreak/><w:t> is </w:t>", '<w:spacing w:val="-3"/>'),
        *(r(piece, BOLD) for piece in ("lar", "ge")),
        r(".", ITALIC),
    )
    assert texts(body) == ["The garden is large."]
    said = saying("Groß@large ist@is der@The Garten@garden.")
    assert outline(translated(body, said)) == "*Groß* ist der Garten<bookmarkStart><bookmarkEnd>."


@pytest.mark.parametrize(
    ("red", "expected"),
    [
        (r("red", BOLD), "*rouge*"),
        (link(r("red", ITALIC)), "<hyperlink>_rouge_</hyperlink>"),
        (tracked("ins", r("red")), "<ins>rouge</ins>"),
        (control("", r("red")), "<sdt><sdtPr></sdtPr><sdtContent>rouge</sdtContent></sdt>"),
        (r("red") + FOOTNOTE, "rouge<footnoteReference>"),
        (DELETED + r("red"), "<del><delText>old</delText></del>rouge"),
        (
            field("HYPERLINK x", "red"),
            "<fldChar><instrText>HYPERLINK x</instrText><fldChar>rouge<fldChar>",
        ),
        (
            comment_start(1) + comment_start(2) + r("red") + comment_end(1) + comment_end(2),
            "<commentRangeStart>" * 2 + "rouge" + "<commentRangeEnd><commentReference>" * 2,
        ),
    ],
)
def test_what_belongs_to_a_word_moves_with_it(red, expected):
    said = saying("Une@A voiture@car rouge@red attend@waits.")
    assert (
        outline(translated(p("A ", red, " car waits."), said)) == f"Une voiture {expected} attend."
    )


def test_a_comment_on_words_that_change_places_holds_them_all():
    body = p(
        "A ", comment_start(1), comment_start(2), "red car", comment_end(1), comment_end(2), "."
    )
    said = saying("Une@A voiture@car rouge@red.")
    assert "<commentRangeStart>voiture rouge<commentRangeEnd>" in outline(translated(body, said))


def test_a_raised_sign_is_no_part_of_its_word():
    body = p("Our study", r("12 ", '<w:vertAlign w:val="superscript"/>'), "shows it")
    assert texts(body) == ["Our study shows it"]
    assert outline(translated(body)) == "OUR STUDY12 SHOWS IT"


def test_the_raised_ending_of_an_ordinal_is_a_part_of_its_word():
    body = p("On 1", r("st", '<w:vertAlign w:val="superscript"/>'), " May")
    assert texts(body) == ["On 1st May"]
    assert outline(translated(body, saying("Am 1. Mai"))) == "Am 1. Mai"
    assert "superscript" in translated(body, identity)


def test_a_sentence_goes_on_from_one_insertion_into_the_next():
    assert texts(p(tracked("ins", r("The ho")), tracked("ins", r("use")))) == ["The house"]


@pytest.mark.parametrize(
    "kept",
    [
        field("MERGEFIELD Name", "«Name»"),
        field("REF top", "3.2"),
        f'<w:fldSimple w:instr="DATE">{r("Monday")}</w:fldSimple>',
        EQUATION,
        r("print", '<w:rStyle w:val="VerbatimChar"/>'),
        r("J", '<w:rFonts w:ascii="Wingdings"/>'),
        control('<w:dataBinding w:xpath="/ns0:creator[1]"/>', r("Ada Baker")),
    ],
)
def test_what_is_no_prose_stays_in_its_sentence(kept):
    body = p("See ", kept, " now")
    assert texts(body) == ["See \ufffc now"]
    unchanged = outline(f"<w:body>{kept}</w:body>")
    assert outline(translated(body, saying("\ufffc jetzt"))) == f"{unchanged} jetzt"


def test_a_table_of_contents_is_translated_and_still_a_field():
    entry = link(r("The plan"), r("<w:tab/>"), field("PAGEREF top", "3"))
    body = p(field_start("TOC \\o"), entry) + p(entry) + p(code("end"))
    assert outline(translated(body)) == outline(f"<w:body>{body}</w:body>").replace(
        "The plan", "THE PLAN"
    )


def test_a_line_break_ends_a_sentence_unless_that_goes_on():
    br = r("<w:br/>")
    assert texts(p("Mill Street", br, "London", r("<w:tab/>"), "Tel")) == [
        "Mill Street",
        "London",
        "Tel",
    ]
    body = p("Our plans", br, "for the year")
    assert texts(body) == ["Our plans for the year"]
    assert outline(translated(body)) == "OUR PLANS<br>FOR THE YEAR"


def test_all_that_a_reader_sees_is_translated_and_has_a_place():
    content = docx(
        p("First", PICTURE) + f"<w:tbl><w:tr><w:tc>{p('Cell')}</w:tc></w:tr></w:tbl>" + p(TEXT_BOX),
        comments=f'<w:comment w:id="7" w:author="Ada">{p("Why")}</w:comment>',
        endnotes=f'<w:endnote w:id="1">{p("Last")}</w:endnote>',
        footer=p("Below"),
        footnotes='<w:footnote w:type="separator" w:id="0"><w:p/></w:footnote>'
        f'<w:footnote w:id="2">{p("Note")}</w:footnote>',
        header=p(r('<w:pict><v:shape><v:textpath string="Draft"/></v:shape></w:pict>')),
        numbering='<w:lvlText w:val="Chapter %1."/><w:lvlText w:val="o"/>',
        styles='<w:style><w:name w:val="Normal"/></w:style>',
    )
    found = [(each.where(0), each.text) for each in formats.read(content, "a.docx", "de").passages]
    assert found == [
        *(("paragraph 1", "A cat"), ("paragraph 1", "First\ufffc")),
        ("paragraph 2 (table cell)", "Cell"),
        *[("paragraph 3", "In a box")] * 2,
        *(("comment 1", "Why"), ("endnote 1", "Last"), ("footer 1", "Below")),
        *(("footnote 1", "Note"), ("header 1", "Draft"), ("numbering", "Chapter")),
    ]
    before, after = parts_of(content), parts_of(file(content, "a.docx"))
    for _, text in found:
        for word in re.findall(r"\w{3,}", text):
            assert word.upper() in "".join(after.values())
            assert not re.search(rf"\b{word}\b", "".join(after.values()))
    assert after["word/styles.xml"] == before["word/styles.xml"]


def test_the_same_words_change_only_the_language():
    look = '<w:b/><w:color w:val="FF0000"/><w:sz w:val="28"/>'
    text = p('<w:pPr><w:jc w:val="right"/></w:pPr>', "A ", r("red", look), " ", link(r("car")))
    styles = f'<w:style><w:pPr><w:bidi w:val="0"/></w:pPr><w:rPr>{look}</w:rPr></w:style>'
    content = docx(text + p("See ", PICTURE) + p(TEXT_BOX), header=text, styles=styles)
    after = parts_of(file(content, "a.docx", identity))
    language = '<w:lang w:val="de-DE"/>'
    assert after["word/header.xml"].count(language) == 4
    assert parts_of(content) == {
        name: part.replace(language, "").replace("<w:rPr></w:rPr>", "")
        for name, part in after.items()
    }


def test_a_title_is_no_longer_filled_in_from_the_files_properties():
    binding = '<w:dataBinding w:xpath="/ns1:coreProperties[1]/ns0:title[1]"/>'
    xml = translated(control(binding, p("Our year")) + p(control(binding, r("Our year"))))
    assert (xml.count("OUR YEAR"), xml.count("dataBinding")) == (2, 0)


@pytest.mark.parametrize(
    "content",
    [
        docx(p("Hello"), aFChunk=""),
        docx(p("Hello"), package=""),
        docx(p("Hello"), oleObject=""),
        docx(p("Hello"), control=""),
        docx(p("Hello") + p(field("TITLE", "Our year")) * 2),
        docx(p("Hello", f'<w:fldSimple w:instr=" DOCPROPERTY Status">{r("Draft")}</w:fldSimple>')),
        docx(p("Hello", field('IF 1 = 1 "Dear Sir" "Dear Madam"', "Dear Sir"))),
        docx(p("Hello", code("begin"), r('<w:instrText>XE "Cats"</w:instrText>'), code("end"))),
        docx(p("Hello") + p('<w:pPr><w:pStyle w:val="HTMLPreformatted"/></w:pPr>', "ls") * 2),
        docx(p("Hello", control('<w:dataBinding w:xpath="/order/note"/>', r("Ring twice")))),
    ],
    ids=[
        "inserted",
        "embedded",
        "object",
        "activex",
        "title",
        "property",
        "if",
        "index",
        "preformatted",
        "bound",
    ],
)
def test_what_may_be_prose_is_not_left_without_a_warning(content):
    document = formats.read(content, "a.docx", "de")
    assert [each.text.strip("\ufffc") for each in document.passages] == ["Hello"]
    assert [each.code for each in document.warnings] == ["untranslated"]


def test_a_field_that_shows_a_value_gets_no_warning():
    body = p("Hello", field("DATE", "5 May"), field("AUTHOR", "Ada"), field("DOCPROPERTY No", "7"))
    assert not formats.read(docx(body), "a.docx", "de").warnings


def test_a_control_with_a_value_is_kept_when_it_holds_whole_paragraphs():
    author = control('<w:dataBinding w:xpath="/ns1:coreProperties/ns0:creator"/>', p("Ada Baker"))
    rows = control('<w:dataBinding w:xpath="/rows"/><w:repeatingSection/>', p("A row"))
    assert texts(author + control("<w:date/>", p("5 May")) + p("Hello") + rows) == [
        "Hello",
        "A row",
    ]


def test_the_choices_of_a_form_field_are_translated():
    choices = '<w:ffData><w:ddList><w:listEntry w:val="Yes"/></w:ddList></w:ffData>'
    begin = r(f'<w:fldChar w:fldCharType="begin">{choices}</w:fldChar>')
    assert 'w:val="YES"' in translated(p(begin, code("end")))


def test_hidden_text_is_translated_apart_from_the_sentence_around_it():
    body = p("A ", r("check this ", "<w:vanish/>"), r("car", '<w:vanish w:val="0"/>'), " waits")
    assert texts(body) == ["check this", "A car waits"]
    assert outline(translated(body)) == "A CHECK THIS CAR WAITS"


def test_a_word_with_a_reading_is_translated_in_its_sentence():
    ruby = r(f"<w:ruby><w:rt>{r('ねこ')}</w:rt><w:rubyBase>{r('猫')}</w:rubyBase></w:ruby>")
    assert texts(p(ruby, "がいる")) == ["猫がいる"]
    assert outline(translated(p(ruby, "がいる"), saying("A cat"))) == "A cat"
    assert ruby in translated(p(ruby, "がいる"), identity)


def test_a_drop_cap_is_the_first_letter_of_the_translation():
    cap = p('<w:pPr><w:framePr w:dropCap="drop" w:lines="3"/></w:pPr>', r("T", BOLD))
    assert texts(cap + p("he house") + p("Next")) == ["The house", "Next"]
    assert outline(translated(cap + p("he house"), saying("Das Haus"))).endswith("*D*as Haus")
    assert outline(translated(cap + p("he house"), identity)).endswith("*T*he house")
    assert outline(translated(cap)).endswith("*T*")
    assert texts(cap + p(link(r("he house")), " is old")) == ["he house is old"]


def test_formatting_that_finds_no_word_brings_no_source_word_along():
    body = p("Annual ", r("sales", BOLD), " ", comment_start(1), "report", comment_end(1))
    xml = outline(translated(body, saying("Jahresumsatzbericht@sales")))
    assert xml == "*Jahresumsatzbericht*<commentRangeStart><commentRangeEnd><commentReference>"


def test_corrections_inside_a_word_bring_no_source_letters_along():
    body = p("Ho", tracked("ins", r("u")), "s", tracked("ins", r("es")))
    assert outline(translated(body, saying("Häuser@Houses"))) == "<ins>Häuser</ins><ins></ins>"


def test_each_piece_of_a_run_with_changed_formatting_has_an_id_of_its_own():
    change = '<w:rPrChange w:id="1" w:author="Ada"><w:rPr/></w:rPrChange>'
    body = p(r("A red car", change), r(" waits", BOLD + change.replace("1", "2")))
    xml = translated(body, saying("Ein@A wartendes@waits rotes@red Auto@car"))
    assert len(set(re.findall(r'<w:rPrChange w:id="(\d+)"', xml))) == 3


def test_a_range_that_starts_inside_a_link_still_starts_before_it_ends():
    body = p("A ", link(comment_start(1), r("red")), " car", comment_end(1), " waits")
    xml = translated(body, saying("Une@A voiture@car rouge@red attend@waits"))
    assert re.findall("commentRange(Start|End)", xml) == ["Start", "End"]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("de", '<w:lang w:val="de-DE"/>'),
        ("pt-PT", '<w:lang w:val="pt-PT"/>'),
        ("zh-Hant", '<w:lang w:val="en-US" w:eastAsia="zh-TW"/>'),
        ("he", '<w:bCs/><w:rtl/><w:lang w:val="en-US" w:bidi="he-IL"/>'),
    ],
)
def test_the_language_is_set_where_the_schema_wants_it(target, expected):
    change = '<w:rPrChange w:id="1" w:author="Ada"><w:rPr/></w:rPrChange>'
    properties = '<w:pPr><w:keepNext/><w:jc w:val="center"/></w:pPr>'
    body = p(properties, r("Hello", f'{BOLD}<w:lang w:val="en-US"/>{change}'))
    xml = translated(body, target_lang=target)
    assert f"<w:rPr>{BOLD}{expected}{change}</w:rPr>" in xml
    assert ("<w:keepNext/><w:bidi/><w:jc" in xml) == (target == "he")


LATIN_LOOK = '<w:b/><w:i w:val="0"/><w:sz w:val="40"/>'
COMPLEX_LOOK = '<w:bCs/><w:iCs w:val="0"/><w:szCs w:val="40"/>'
BOTH_LOOKS = (
    '<w:b/><w:bCs/><w:i w:val="0"/><w:iCs w:val="0"/><w:sz w:val="40"/><w:szCs w:val="40"/>'
)


@pytest.mark.parametrize(
    ("flag", "target", "look", "expected"),
    [
        ("", "ar", LATIN_LOOK, BOTH_LOOKS),
        ("", "th", LATIN_LOOK, BOTH_LOOKS),
        ('<w:rtl w:val="0"/>', "he", LATIN_LOOK + '<w:szCs w:val="18"/>', BOTH_LOOKS),
        ("<w:rtl/>", "en", COMPLEX_LOOK, BOTH_LOOKS),
        ("<w:cs/>", "en", COMPLEX_LOOK, BOTH_LOOKS),
        ("<w:rtl/>", "he", COMPLEX_LOOK, BOTH_LOOKS),
        # What the source's script did not show must not appear.
        ("", "ar", COMPLEX_LOOK, ""),
        ("<w:rtl/>", "en", LATIN_LOOK, ""),
        ("", "de", LATIN_LOOK, LATIN_LOOK),
    ],
)
def test_bold_italics_and_size_look_the_same_in_another_script(flag, target, look, expected):
    styles = (
        "<w:docDefaults><w:rPrDefault><w:rPr>{0}</w:rPr></w:rPrDefault></w:docDefaults>"
        '<w:style w:styleId="Title"><w:rPr>{0}</w:rPr></w:style>'
    )
    level = "<w:lvl><w:rPr>{}</w:rPr></w:lvl>"
    body = p(r("Hello", look + flag))
    content = docx(body, footer=body, styles=styles.format(look), numbering=level.format(look))
    parts = parts_of(file(content, "a.docx", shout, target))
    for name in "document", "footer":
        assert re.findall("<w:rPr>(.*?)<w:(?:rtl|lang)", parts[f"word/{name}.xml"]) == [expected]
    assert styles.format(expected) in parts["word/styles.xml"]
    assert level.format(expected) in parts["word/numbering.xml"]


def test_a_bold_word_of_a_right_to_left_sentence_stays_the_only_bold_one():
    body = p(r("A ", "<w:b/><w:rtl/>"), r("red", "<w:bCs/><w:rtl/>"), r(" car", "<w:rtl/>"))
    said = saying("Une@A voiture@car rouge@red")
    assert outline(translated(body, said, "fr")) == "Une voiture *rouge*"


def test_a_style_does_not_keep_a_translation_right_to_left():
    styles = "<w:style><w:pPr><w:bidi/></w:pPr><w:rPr><w:rtl/></w:rPr></w:style>"
    content = docx(p(r("שלום", "<w:rtl/>")), styles=styles)
    assert not re.search("w:bidi|w:rtl", "".join(parts_of(file(content, "a.docx")).values()))


def test_a_strict_document_with_other_prefixes_and_names_reads_the_same():
    parts = word_parts(p("The ", r("big", BOLD), " house"), footer=p("Below"))

    def other(xml):
        xml = xml.replace("schemas.openxmlformats.org/wordprocessingml/2006", "purl.oclc.org/ooxml")
        xml = re.sub(r"\bw:", "ns0:", xml.replace("xmlns:w=", "xmlns:ns0="))
        return xml.replace("document.xml", "main2.xml").replace('"footer.', '"/Word/FOOTER.')

    content = archive({other(name): other(xml) for name, xml in parts.items()})
    result = parts_of(file(content, "a.docx"))
    assert re.findall(">([A-Z ]+)<", "".join(result.values())) == ["THE ", "BIG", " HOUSE", "BELOW"]


def test_a_heading_may_have_any_number_of_bookmarks():
    starts = [f'<w:bookmarkStart w:id="{id}" w:name="_Toc{id}"/>' for id in range(500)]
    ends = [f'<w:bookmarkEnd w:id="{id}"/>' for id in range(500)]
    xml = outline(translated(p(*starts, "The plan", *ends)))
    assert xml == "<bookmarkStart>" * 500 + "THE PLAN" + "<bookmarkEnd>" * 500


def test_fields_nested_without_end_are_refused():
    with pytest.raises(TolkaError, match="nested"):
        texts(p(field_start("REF a") * 2000, "Deep", code("end") * 2000))


def test_formatting_that_would_be_repeated_without_bound_is_refused():
    huge = f'<w:rStyle w:val="{"a" * 100_000}"/>'
    many_tabs = p(r("<w:t>a</w:t><w:tab/>" * 1000, huge))
    many_notes = p(r("word " * 2000, huge), FOOTNOTE * 2000, r("end", huge))
    for body in many_tabs, many_notes:
        with pytest.raises(TolkaError, match="repeated"):
            texts(body)


def random_content(rng, ids, depth=0):
    """Ranges may cross each other and the edges of links."""
    words = ["The ", "ho", "use", " is ", "red", ". ", ", ", " ", "2", "a &amp; b ", "    ", "ü’"]
    looks = ["", "", "", BOLD, ITALIC, BOLD + ITALIC, '<w:vertAlign w:val="superscript"/>']
    things = [FOOTNOTE, EQUATION, DELETED, PICTURE, TEXT_BOX, field("PAGE", "1")]
    things += [r(f"<w:{name}/>") for name in ("tab", "br", "noBreakHyphen", "softHyphen")]
    pieces = []
    for _ in range(rng.randrange(1, 14 - 4 * depth)):
        kind = rng.random()
        if kind < 0.65:
            pieces.append(r(rng.choice(words), rng.choice(looks)))
        elif kind < 0.8 or depth == 2:
            pieces.append(rng.choice(things))
        else:
            inner = random_content(rng, ids, depth + 1)
            wrapped = [link(inner), tracked("ins", inner), control("", inner)]
            pieces.append(rng.choice([*wrapped, field_start("REF a") + inner + code("end")]))
    for _ in range(rng.randrange(3)):
        id, (first, last) = next(ids), sorted(rng.choices(range(len(pieces) + 1), k=2))
        pieces[first:last] = [comment_start(id), *pieces[first:last], comment_end(id)]
    return "".join(pieces)


def random_document(seed):
    rng, ids = random.Random(seed), iter(range(10_000))
    body = "".join(p(random_content(rng, ids)) for _ in range(4))
    comments = (f'<w:comment w:id="{id}">{p("Why")}</w:comment>' for id in range(next(ids)))
    footnotes = (f'<w:footnote w:id="{id}">{p("Note")}</w:footnote>' for id in range(3))
    return docx(body, comments="".join(comments), footnotes="".join(footnotes))


def elements(content):
    return list(ElementTree.fromstring(parts_of(content)["word/document.xml"].encode()).iter())


def letters_with_formatting(content):
    return [
        (
            letter,
            parent.tag,
            [
                (each.tag, each.attrib)
                for each in run.iterfind(f"{W}rPr/*")
                if each.tag != f"{W}lang"
            ],
        )
        for parent in elements(content)
        for run in parent.iterfind(f"{W}r")
        for letter in run.findtext(f"{W}t", "")
    ]


def structure(content):
    """All but runs, their formatting, and what only shapes the source's words and lines."""
    free = "r rPr t b i vertAlign lang br noBreakHyphen softHyphen"
    return Counter(e.tag for e in elements(content) if e.tag.removeprefix(W) not in free.split())


@pytest.mark.parametrize("seed", range(100))
def test_the_same_words_give_the_same_document_and_any_others_a_sound_one(seed):
    content = random_document(seed)
    same = file(content, "a.docx", identity)
    assert letters_with_formatting(same) == letters_with_formatting(content)
    before, after = (python_docx.Document(BytesIO(each)).paragraphs for each in (content, same))
    assert [each.text for each in after] == [each.text for each in before]

    scrambled = file(content, "a.docx", scrambler(random.Random(seed)))
    assert len(python_docx.Document(BytesIO(scrambled)).paragraphs) == 4
    assert structure(scrambled) == structure(content)
    started, fields = set(), []
    for each in elements(scrambled):
        if each.tag == f"{W}commentRangeStart":
            started.add(each.get(f"{W}id"))
        elif each.tag == f"{W}commentRangeEnd":
            assert each.get(f"{W}id") in started
        elif (kind := each.get(f"{W}fldCharType")) == "begin":
            fields.append(kind)
        elif kind:
            assert fields.pop() == {"separate": "begin", "end": "separate"}[kind]
            fields += [kind] * (kind == "separate")
