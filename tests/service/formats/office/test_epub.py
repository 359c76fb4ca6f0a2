import random
import re
from io import BytesIO
from zipfile import ZIP_STORED, ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.service.formats.office.archives import archive, assert_well_formed, parts_of
from tests.service.formats.translators import file, identity, scrambler
from tolka import formats
from tolka.errors import TolkaError

PAGE_LIST = '<nav epub:type="page-list"><ol><li><a href="one.xhtml#p">xi</a></li></ol></nav>'


def page(body):
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<!DOCTYPE html [<!ENTITY nbsp "&#160;">]>\n'
        '<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="e" xml:lang="en" lang="en"><head>'
        f'<title/><script src="a.js"/></head><body>{body}</body></html>'
    )


PARTS = {
    "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book/content.opf" '
    'media-type="application/oebps-package+xml"/></rootfiles></container>',
    "book/content.opf": """<package version="3.0" xml:lang="en" xmlns:dc="dc"><metadata>
        <dc:identifier>a-book</dc:identifier><dc:title>The long way</dc:title>
        <dc:creator>Rose Hill</dc:creator><dc:language>en</dc:language>
        <dc:description>&lt;p&gt;A &lt;em&gt;true&lt;/em&gt; story&lt;/p&gt;</dc:description>
        </metadata><manifest>
        <item id="one" href="text/first%20part.xhtml" media-type="application/xhtml+xml"/>
        <item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>
        <item id="lost" href="lost.xhtml" media-type="application/xhtml+xml"/>
        <item id="ncx" href="../toc.ncx" media-type="application/x-dtbncx+xml"/>
        </manifest><spine toc="ncx"><itemref idref="one"/></spine>
        <guide><reference type="toc" title="Contents" href="nav.xhtml"/></guide></package>""",
    "book/text/first part.xhtml": page(
        '<h1>First <a id="p"/>part</h1><p>Mr&nbsp;Hill <em>walked &amp; <b>ran</b></em> home'
        '<img src="a.png" alt="A road"/> late.<br/>He said <i lang="fr">adieu</i>.</p>'
    ),
    "book/nav.xhtml": page(f'<nav><ol><li><a href="a">First part</a></li></ol></nav>{PAGE_LIST}'),
    "toc.ncx": '<!DOCTYPE ncx PUBLIC "-//NISO//DTD ncx 2005-1//EN" "ncx.dtd"><ncx xml:lang="en">'
    "<docTitle><text>The long way</text></docTitle><docAuthor><text>Rose Hill</text></docAuthor>"
    "<navMap><navPoint><navLabel><text>First part</text></navLabel></navPoint></navMap></ncx>",
    "book/style.css": "p { margin: 0 }",
    "mimetype": "application/epub+zip",
}
CHAPTER = "book/text/first part.xhtml"


def encrypted_with(algorithm):
    data = f'<EncryptedData><EncryptionMethod Algorithm="{algorithm}"/></EncryptedData>'
    return archive({**PARTS, "META-INF/encryption.xml": f"<encryption>{data}</encryption>"})


def test_pages_contents_and_title_are_translated():
    parts = parts_of(file(archive(PARTS), "a.epub"))
    assert "MR&nbsp;HILL <em>WALKED &amp; <b>RAN</b></em> HOME" in parts[CHAPTER]
    assert 'alt="A ROAD"' in parts[CHAPTER]
    assert f"FIRST PART</a></li></ol></nav>{PAGE_LIST}" in parts["book/nav.xhtml"]
    labels = re.findall("<text>(.*?)<", parts["toc.ncx"])
    assert labels == ["THE LONG WAY", "Rose Hill", "FIRST PART"]
    for text in (
        ">THE LONG WAY<",
        "A &lt;em&gt;TRUE&lt;/em&gt;",
        '"CONTENTS"',
        "Rose Hill",
        "a-book",
    ):
        assert text in parts["book/content.opf"]


def test_identity_changes_only_the_language():
    expected = {name: re.sub('(lang="|language>)en', r"\1de", part) for name, part in PARTS.items()}
    assert parts_of(file(archive(PARTS), "a.epub", identity)) == expected


def test_text_in_a_picture_is_not_left_without_a_warning():
    page = PARTS[CHAPTER].replace("</body>", "<svg><text>North</text></svg></body>")
    [warning] = formats.read(archive(PARTS | {CHAPTER: page}), "a.epub", "de").warnings
    assert warning.code == "untranslated"


def test_a_book_in_arabic_is_read_from_the_right():
    parts = parts_of(file(archive(PARTS), "a.epub", target_lang="ar"))
    assert 'page-progression-direction="rtl"' in parts["book/content.opf"]
    assert 'dir="rtl"' in parts[CHAPTER]


def test_the_media_type_comes_first_and_is_not_compressed():
    first = ZipFile(BytesIO(file(archive(PARTS), "a.epub"))).infolist()[0]
    assert (first.filename, first.compress_type) == ("mimetype", ZIP_STORED)


def test_a_place_is_the_pages_file():
    passages = formats.read(archive(PARTS), "a.epub", "de").passages
    assert passages[-1].where(0) == "first part.xhtml"


LEAVES = st.sampled_from(
    [
        *("one ", "two words", " Three. ", "&nbsp;", "&lt;", "<br/>", "<br></br>", "<!-- c -->"),
        *('<img alt="A cat"></img>', '<a id="x"/>', "<span></span>", "<![CDATA[a<b]]>", "<p/>"),
    ]
)
NAMES = st.sampled_from(["p", "em", "a", "div", "li", "code", "sup", "td", "epub:switch", "svg"])
ATTRIBUTES = st.sampled_from(["", "", ' title="A hint"', ' translate="no"'])
MARKUP = st.recursive(
    LEAVES,
    lambda inner: st.builds(
        "<{0}{1}>{2}</{0}>".format, NAMES, ATTRIBUTES, st.lists(inner, max_size=5).map("".join)
    ),
)


@settings(max_examples=200, deadline=None)
@given(st.lists(MARKUP, max_size=5), st.integers())
def test_a_page_stays_well_formed(pieces, seed):
    content = archive({**PARTS, CHAPTER: page("".join(pieces))})
    assert_well_formed(file(content, "a.epub", scrambler(random.Random(seed))))


def test_drm_is_refused():
    with pytest.raises(TolkaError, match="DRM"):
        formats.read(encrypted_with("http://www.w3.org/2001/04/xmlenc#aes128-cbc"), "a.epub", "de")


def test_an_obfuscated_font_is_no_drm():
    content = file(encrypted_with("http://www.idpf.org/2008/embedding"), "a.epub")
    assert "FIRST" in parts_of(content)[CHAPTER]


@pytest.mark.parametrize("source", ["<container/>", "<container>"])
def test_a_damaged_book_is_refused(source):
    with pytest.raises(TolkaError, match="damaged"):
        formats.read(archive({**PARTS, "META-INF/container.xml": source}), "a.epub", "de")
