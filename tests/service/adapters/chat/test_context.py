"""What a chat model is told of a sentence, as its server sees it."""

import json
import re
from pathlib import Path

import pytest
import typer
from aiohttp import web
from typer.testing import CliRunner

from tests.fixtures.chat import prompt_of, text_of
from tests.fixtures.toy import toy_sentences, write_toy_checkpoint
from tests.service.adapters.chat.conftest import codes
from tests.service.formats.office import test_epub, test_opendocument, test_pptx, word
from tests.service.formats.office.archives import archive, parts_of
from tolka import Translator, formats
from tolka.cli.translate import translate
from tolka.errors import TolkaError
from tolka.gateway.file_pool import FilePool
from tolka.memory.memory import Memory

LABELS = {
    "context": "not to be translated:\n(?=A file)",
    "title": "Title of the document: ",
    "key": "with the key: ",
    "note": "Note for the translator: ",
    "column": "the column that begins with: ",
    "before": "Text before it: ",
    "after": "Text after it: ",
    "counts": "counts such as: ",
    "room": "has room for ",
}


def background(body):
    found = {name: re.search(f"{label}(.*)", prompt_of(body)) for name, label in LABELS.items()}
    return {name: match[1] for name, match in found.items() if match}


def backgrounds(server, text):
    """Of the calls for this text. A repeated call is told less, and is left out."""
    told = [each for body in server.calls if text_of(body) == text and (each := background(body))]
    return [each for each in told if not any(each.items() < other.items() for other in told)]


@pytest.fixture
def send(chat_server, open_translator):
    translator = open_translator(model=[chat_server.entry(languages="=en+de+ru:en+de+ru")])

    def send_(name, content, target="de", **options):
        content = content if isinstance(content, bytes) else content.encode()
        return translator.translate_file(content, name, target, source_lang="en", **options)

    return send_


@pytest.fixture
def told(chat_server, send):
    def told_(name, content, text):
        send(name, content)
        [found] = backgrounds(chat_server, text) or [{}]
        assert text in map(text_of, chat_server.calls)
        return found

    return told_


def xliff(*units, original="app"):
    file = f'<file original="{original}" source-language="en"><body>{"".join(units)}</body></file>'
    return f'<xliff version="1.2">{file}</xliff>'


def unit(id, source, more="", attributes=""):
    return f'<trans-unit id="{id}" {attributes}><source>{source}</source>{more}</trans-unit>'


def xcstrings(strings):
    return json.dumps({"sourceLanguage": "en", "strings": strings})


def in_english(text):
    return {"en": {"stringUnit": {"value": text}}}


KEYED = {
    "a.json": '{"x": "Close", "menu": {"open": "Open", "_open.comment": "A verb"}}',
    "a.arb": '{"x": "Close", "menu.open": "Open", "@menu.open": {"description": "A verb"}}',
    "a.yml": "en:\n  x: Close\n  menu:\n    # A verb\n    open: Open",
    "a.properties": "x=Close\n# A verb\nmenu.open=Open",
    "a.strings": '"x" = "Close";\n/* A verb */\n"menu.open" = "Open";',
    "a.xml": '<resources><string name="x">Close</string>\n<!-- A verb -->\n'
    '<string name="menu.open"><b>Open</b></string></resources>',
    "a.xlf": xliff(unit(1, "Close"), unit(2, "Open", "<note>A verb</note>", 'resname="menu.open"')),
    "a.xcstrings": xcstrings(
        {"Close": {}, "menu.open": {"comment": "A verb", "localizations": in_english("Open")}}
    ),
}


@pytest.mark.parametrize("name", KEYED)
def test_a_string_has_its_key_and_note_and_no_neighbours(told, name):
    assert told(name, KEYED[name], "Open") == {"key": "menu.open", "note": "A verb"}


def test_a_gettext_entry_has_its_context_and_comment(told):
    po = 'msgid "Close"\nmsgstr ""\n\n#. A verb\nmsgctxt "menu"\nmsgid "_Open"\nmsgstr ""\n'
    assert told("a.po", po, "Open") == {"note": "menu A verb"}


@pytest.mark.parametrize(
    "key",
    [
        *("Open it", "Open it…", "12", "tu12", "4816216590591222133", "c0ffee12deadbeef"),
        *("aB3-xY-kqz.normalTitle", "NFDBB2FA9-tu1"),
    ],
)
def test_a_key_that_says_nothing_is_left_out(told, key):
    filler = "<note>No comment provided by engineer.</note>"
    assert told("a.xlf", xliff(unit("x", "Close"), unit(key, "Open it", filler)), "Open it") == {}


def test_the_parts_of_one_string_are_neighbours(told):
    strings = {"x": "Close", "help": "<p>Pick a file.</p><p>Open it. Then wait.</p>", "y": "Quit"}
    found = told("a.json", json.dumps(strings), "Open it.")
    assert found == {"key": "help", "before": "Pick a file.", "after": "Then wait."}


def test_a_length_limit_is_shared_by_the_sentences_of_its_string(chat_server, send):
    units = (
        unit(1, "Open", attributes='maxwidth="12" size-unit="char"'),
        unit(2, "Close", attributes='maxwidth="12" size-unit="pixel"'),
        unit(3, "Pick one. Save one.", attributes='maxbytes="40"'),
    )
    send("a.xlf", xliff(*units))
    rooms = {
        text_of(each): told["room"]
        for each in chat_server.calls
        if "room" in (told := background(each))
    }
    assert {text: int(room.split()[0]) for text, room in rooms.items()} == {
        "Open": 12,
        "Pick one.": 18,
        "Save one.": 18,
    }


FORMS = {"one": "%d file", "other": "%d files"}
PO = 'msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
PLURALS = {
    "a.po": PO,
    "a.json": json.dumps({f"n_{name}": text for name, text in FORMS.items()}),
    "a.yml": json.dumps({"n": FORMS}),
    "a.arb": '{"n": "{n, plural, one {%d file} other {%d files}}"}',
    "a.xml": '<resources><plurals name="n">'
    + "".join(f'<item quantity="{name}">{text}</item>' for name, text in FORMS.items())
    + "</plurals></resources>",
    "a.stringsdict": "<plist><dict><key>n</key><dict><key>NSStringFormatSpecTypeKey</key>"
    "<string>NSStringPluralRuleType</string>"
    + "".join(f"<key>{name}</key><string>{text}</string>" for name, text in FORMS.items())
    + "</dict></dict></plist>",
    "a.xcstrings": xcstrings(
        {
            "n": {
                "localizations": {
                    "en": {
                        "variations": {"plural": {n: in_english(t)["en"] for n, t in FORMS.items()}}
                    }
                }
            }
        }
    ),
}
RUSSIAN = {"1, 21, 31": "%d файл", "2, 3, 4": "%d файла", "5, 6, 7": "%d файлов"}


def by_count(body):
    return RUSSIAN.get(background(body).get("counts"), "%d файла")


@pytest.mark.parametrize("name", PLURALS)
def test_each_plural_form_is_asked_for_with_its_counts(chat_server, send, name):
    chat_server.answers = dict.fromkeys(FORMS.values(), by_count)

    written = send(name, PLURALS[name], "ru").content.decode()
    forms = re.findall(r"(one|few|many|\[\d\])\W(?:(?!one|few|many)[^%])*%d (файл\w*)", written)
    names = ("[0]", "[1]", "[2]") if name == "a.po" else ("one", "few", "many")
    assert dict(forms) == dict(zip(names, ("файл", "файла", "файлов"), strict=True))


def test_gettext_forms_follow_the_rule_of_their_file(chat_server, send):
    rule = "nplurals=3; plural=(n == 1 ? 0 : n == 2 ? 1 : 2);"
    send("a.po", f'msgid ""\nmsgstr "Plural-Forms: {rule}\\n"\n\n{PO}')
    counts = {each["counts"] for each in backgrounds(chat_server, "%d files")}
    assert counts == {"2", "3, 4, 5"}


@pytest.mark.parametrize(
    ("strings", "counts"),
    [
        ({"n": "one car | {n} cars"}, [(1,), (2, 3, 4)]),
        ({"n": "no cars | one car | {count} cars"}, [(0,), (1,), (2, 3, 4)]),
        ({"n": "{0} None|[1,2] Some|]2,Inf[ Many"}, [(0,), (1, 2), (3, 4, 5)]),
        ({"n": "]-Inf,0] None|[20,*] Many"}, [(0,), (20, 21, 22)]),
        ({"n": "Sign in | Sign up"}, [(), ()]),
        ({"n_zero": "None", "n_one": "One", "n_other": "Many"}, [(0,), (1,), (2, 3, 4)]),
        (
            {f"n_ordinal_{name}": "{{count}}th place" for name in ("one", "other")},
            [(1, 21, 31), (2, 22, 32), (3, 23, 33), (4, 5, 6)],
        ),
    ],
)
def test_the_counts_of_bars_zero_and_ordinals(strings, counts):
    passages = formats.read(json.dumps(strings).encode(), "a.json", "en").passages
    assert [each.hints.counts for each in passages] == counts


def styled(style, text):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{word.r(text)}</w:p>'


def with_core_title(body, core="<core><title>Our shares</title></core>"):
    targets = {"officeDocument": "word/document.xml", "core-properties": "core.xml"}
    more = {"_rels/.rels": word.relationships(targets), "core.xml": core}
    return archive(word.word_parts(body) | more)


def slides(*titles):
    presentation = test_pptx.Presentation()
    for title in titles:
        test_pptx.slide_saying(presentation, *title)
    return test_pptx.saved(presentation)


def book(body, title="The long way"):
    package = test_epub.PARTS["book/content.opf"].replace("The long way", title)
    pages = {test_epub.CHAPTER: test_epub.page(body), "book/content.opf": package}
    return archive(test_epub.PARTS | pages)


def odp(*frames):
    page = '<draw:page><draw:frame presentation:class="title">{}</draw:frame></draw:page>'
    pages = (page.format(test_opendocument.p(each)) for each in frames)
    return test_opendocument.document("".join(pages), "presentation")


odt, ODT_TEXT = test_opendocument.document, test_opendocument.p("Open it.")
GERMAN_STYLE = '<w:style w:styleId="Titel"><w:name w:val="Title"/></w:style>'
TITLED = {
    "title.html": "<title>Our\n shares</title><h1>News</h1><p>Open it.",
    "heading.html": "<svg><title>Logo</title></svg><h1>Our <b>sh&#97;res</b></h1><p>Open it.",
    "settings.md": "---\nsummary: Short\ntitle: Our shares\n---\n# News\n\nOpen it.",
    "heading.md": "Draft\n\n## News\n\n# Our *shares*\n\nOpen it.",
    "style.docx": word.docx(
        word.p("Draft") + styled("Titel", "Our shares") + word.p("Open it."), styles=GERMAN_STYLE
    ),
    "heading.docx": word.docx(styled("Heading1", "Our shares") + word.p("Open it.")),
    "stated.docx": with_core_title(word.p("Open it.") + styled("Heading1", "News")),
    "a.pptx": slides(["Our shares"], ["Open it."]),
    "style.odt": odt(f'{ODT_TEXT}<text:p text:style-name="Title">Our shares</text:p>'),
    "stated.odt": odt(ODT_TEXT, **{"meta.xml": "<meta><title>Our shares</title></meta>"}),
    "a.odp": odp("Our shares", "Open it."),
    "a.epub": book("<h1>News</h1><p>Open it.</p>", "Our shares"),
}


@pytest.mark.parametrize("name", TITLED)
def test_a_document_has_a_title(chat_server, told, name):
    assert told(name, TITLED[name], "Open it.")["title"] == "Our shares"
    assert not any("title" in each for each in backgrounds(chat_server, "Our shares"))


def test_damaged_properties_cost_only_the_title(told):
    assert told("a.docx", with_core_title(word.p("Open it."), "<core>"), "Open it.") == {}


def cues(*texts):
    return "".join(
        f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(texts, 1)
    )


FINISHED = "<target>Fertig.</target>"
RUNNING = {
    "a.txt": "Pick a file.\n\nOpen it.\n\nThen wait.",
    "a.html": '<p>Pick a file.<p>Open it.<p>Then wait.<img alt="A dog">',
    "a.srt": cues("Pick a", "file.", "Open it.", "Then wait."),
    "a.docx": word.docx(
        "".join(map(word.p, ("Pick a file.", "Open it.", "Then wait."))), footer=word.p("Draft")
    ),
    "a.xlf": xliff(
        unit(1, 'Pick a <g id="1">file</g>.', FINISHED),
        unit(2, "Open it."),
        unit(3, "Then wait.", FINISHED),
        original="guide.docx",
    ),
}


@pytest.mark.parametrize("name", RUNNING)
def test_running_text_has_the_sentences_around_it(told, name):
    assert told(name, RUNNING[name], "Open it.") == {
        "before": "Pick a file.",
        "after": "Then wait.",
    }


def test_another_slide_is_no_neighbour(told):
    assert told("a.pptx", slides(["News"], ["Open it."], ["End"]), "Open it.") == {"title": "News"}


def test_neighbours_are_cut_between_sentences_or_else_between_words(chat_server, german):
    sentence, endless = "The old door is painted green.", "Never " + "ending " * 60 + "words."
    german(" ".join([*[sentence] * 12, "Open it.", *[sentence] * 12]))
    german(f"{endless} Shut it. {endless}")
    [whole], [cut] = (backgrounds(chat_server, text) for text in ("Open it.", "Shut it."))
    assert whole == {"before": " ".join([sentence] * 9), "after": " ".join([sentence] * 4)}
    assert re.fullmatch(r"…(ending ){40,43}words\.", cut["before"])
    assert re.fullmatch(r"Never( ending){20}…", cut["after"])


def word_table(*rows):
    def cell(text):
        span = '<w:tcPr><w:gridSpan w:val="2"/></w:tcPr>' * (text == "Door")
        return f"<w:tc>{span}{word.p(text)}</w:tc>"

    return f"<w:tbl>{''.join('<w:tr>' + ''.join(map(cell, r)) + '</w:tr>' for r in rows)}</w:tbl>"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "| Item | Size | State |\n|-|-|-|\n| Door | | Open |\n\nEnd"),
        (
            "a.docx",
            word.docx(word_table(["Item", "Size", "State"], ["Door", "Open"]) + word.p("End")),
        ),
    ],
    ids=["markdown", "word"],
)
def test_a_cell_has_the_heading_of_its_column(chat_server, told, name, content):
    found = told(name, content, "Open")
    assert found == {"column": "State", "before": "Item | Size | State | Door", "after": "End"}
    assert "column" not in backgrounds(chat_server, "End")[0]


def test_context_holds_no_translation_of_a_neighbour(chat_server, open_translator):
    chat_server.answers = {
        "The house is small.": "Das Haus ist klein.",
        "It is old.": "Es ist alt.",
    }
    memory = Memory([("We sold it.", "Wir haben es verkauft.")], "en", "de")
    text = "The house is small. We sold it. It is old."
    result = open_translator(chat_concurrency=1).translate(
        text, "de", source_lang="en", memory=memory
    )
    assert result.text == "Das Haus ist klein. Wir haben es verkauft. Es ist alt."
    assert backgrounds(chat_server, "It is old.") == [{"before": "The house is small. We sold it."}]
    told = str(list(map(background, chat_server.calls)))
    assert not re.search("Haus|verkauft|Es ist", told)


def test_the_three_nearest_entries_of_a_memory_are_examples(chat_server, german):
    nouns = {"folder": "Ordner", "filter": "Filter", "files": "Dateien", "photograph": "Foto"}
    pairs = [(f"Delete the old {en}", f"{de} löschen") for en, de in nouns.items()]
    german("Delete the old file", memory=Memory([*pairs, ("Quit", "Beenden")], "en", "de"))
    assert re.findall(r"(\w+) löschen", chat_server.prompts[0]) == ["Dateien", "Filter", "Ordner"]


@pytest.mark.parametrize(
    ("formality", "style"), [("more", "formal"), ("prefer_less", "informal"), ("default", None)]
)
def test_context_formality_and_the_terms_that_occur(chat_server, german, formality, style):
    chat_server.answers = {"Open your shares.": "Öffne deine Freigaben."}
    glossary = {"shares": "Freigaben", "folder": "Ordner"}
    result = german(
        "Open your shares.", context="A file server", formality=formality, glossary=glossary
    )
    prompt = chat_server.prompts[0]
    assert (result.text, codes(result)) == ("Öffne deine Freigaben.", [])
    assert background(chat_server.calls[0]) == {"context": "A file server"}
    assert re.findall(r"\b(?:in)?formal\b", prompt) == ([style] if style else [])
    assert "Freigaben" in prompt
    assert "Ordner" not in prompt


async def test_hints_come_back_from_a_worker_process():
    pool = FilePool(workers=1, seconds=600, memory_mb=512)
    try:
        for name, content in (KEYED | TITLED | RUNNING).items():
            arguments = content if isinstance(content, bytes) else content.encode(), name, "de"
            assert await pool.run(formats.read, *arguments) == formats.read(*arguments)
        document = await pool.run(formats.read, PO.encode(), "a.po", "ru", forms_apart=True)
    finally:
        pool.close()
    assert [each.hints.counts[0] for each in document.passages] == [1, 2, 5]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.md",
            "# Files\n\nPick a file.\n\nOpen it.\n\nThen wait.\n",
            {"title": "Files", "before": "Files | Pick a file.", "after": "Then wait."},
        ),
        ("a.yml", "x: Close\n# A verb\nmenu: Open it.\n", {"key": "menu", "note": "A verb"}),
        (
            "a.po",
            'msgid "Close"\nmsgstr ""\n\n#. A verb\nmsgid "Open it."\nmsgstr ""\n',
            {"note": "A verb"},
        ),
        (
            "a.xlf",
            xliff(unit(1, "Pick a file."), unit(2, "Open it."), original="a.md"),
            {"before": "Pick a file."},
        ),
    ],
    ids=["markdown", "yaml", "gettext", "xliff"],
)
def test_an_update_tells_as_much_of_a_changed_text(
    chat_server, tmp_path, monkeypatch, name, content, expected
):
    monkeypatch.chdir(tmp_path)
    chat_server.answers = {
        **{"Files": "Dateien", "Pick a file.": "Wähle eine Datei.", "Close": "Schließen"},
        **{"Open it.": "Öffne sie.", "Shut it.": "Schließe sie.", "Then wait.": "Warte dann."},
    }
    app = typer.Typer()
    app.command()(translate)
    for text in (content, content.replace("Open it.", "Shut it.")):
        Path(name).write_text(text)
        chat_server.calls.clear()
        arguments = [name, "--from", "en", "--to", "de", "--update", "--model", chat_server.entry()]
        result = CliRunner().invoke(
            app, [*arguments, "-o", "{lang}/{path}"], catch_exceptions=False
        )
        assert result.exit_code == 0, result.stderr
    assert [
        (text_of(each), background(each)) for each in chat_server.calls if background(each)
    ] == [("Shut it.", expected)]


def test_a_branch_has_the_rest_of_its_sentence_around_it(told):
    text = "Look. We found {n, plural, one {a file} other {# files}} there."
    found = told("a.arb", json.dumps({"n": text}), "a file")
    assert found == {"before": "Look. We found", "after": "there.", "counts": "1"}


def test_a_second_try_keeps_the_context_and_not_the_neighbours(chat_server, german):
    chat_server.answers = {
        "Look.": "Schau.",
        "Open your {n} shares.": ["Öffne deine Freigaben."],
        "Open your {x1} shares.": "Öffne deine {x1} Freigaben.",
    }
    result = german("Look. Open your {n} shares.", context="A file server")
    assert (result.text, codes(result)) == ("Schau. Öffne deine {n} Freigaben.", [])
    assert backgrounds(chat_server, "Open your {x1} shares.") == [{"context": "A file server"}]


def test_a_context_that_the_server_has_no_room_for_is_dropped_with_a_warning(chat_server, german):
    chat_server.answers["Open it."] = lambda body: (
        web.Response(status=400) if len(prompt_of(body)) > 1000 else "Öffne sie."
    )
    result = german("Open it.", context="A file server. " * 200)
    assert (result.text, codes(result)) == ("Öffne sie.", ["context_dropped"])


@pytest.mark.parametrize(
    ("more", "attributes", "expected"),
    [
        ("<note>A verb</note>", "", ["context_dropped"]),
        ("", 'maxwidth="12" size-unit="char"', ["context_dropped"]),
        ("", 'resname="menu.open"', []),
    ],
)
def test_a_dropped_note_or_limit_gets_a_warning(chat_server, send, more, attributes, expected):
    chat_server.answers["Open it."] = lambda body: "" if background(body) else "Öffne sie."
    result = send("a.xlf", xliff(unit(1, "Open it.", more, attributes)))
    assert ("Öffne sie." in result.content.decode(), codes(result)) == (True, expected)


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    folder = write_toy_checkpoint(tmp_path_factory.mktemp("toy"), train=True)
    with Translator(model=[str(folder)], kv_cache_mb=8) as translator:
        yield translator


def test_our_own_model_says_what_it_cannot_use(own_model):
    [(source, _)] = toy_sentences(1)
    plain = own_model.translate(source, "de", source_lang="en")
    result = own_model.translate(
        source, "de", source_lang="en", context="A shop", formality="prefer_more"
    )
    assert (result.text, codes(result)) == (plain.text, [*codes(plain), "context_ignored"])
    with pytest.raises(TolkaError) as refusal:
        own_model.translate(source, "de", source_lang="en", formality="less")
    assert (refusal.value.code, refusal.value.status) == ("formality_unsupported", 400)


def test_our_own_model_translates_equal_gettext_forms_once(own_model):
    header = (
        'msgid ""\nmsgstr "Plural-Forms: nplurals=3; plural=(n == 1 ? 0 : n == 2 ? 1 : 2);"\n\n'
    )
    result = own_model.translate_file(
        (header + PO).encode(), "a.po", "de", source_lang="en", sentences=True
    )
    assert [each.source for each in result.sentences] == ["%d file", "%d files"]


def marked(opening, closing, text):
    return text.replace("[", opening).replace("]", closing)


SOURCE, TARGET = "She has [sold] the old car.", "Sie hat das alte Auto [verkauft]."
INLINE = {  # how a file holds a sentence, and how it marks words
    "a.xlf": (lambda text: xliff(unit(1, text)), '<g id="1">', "</g>"),
    "codes.xlf": (
        lambda text: xliff(unit(1, text)),
        '<bpt id="1">&lt;b></bpt>',
        '<ept id="1">&lt;/b></ept>',
    ),
    "a.xml": ('<resources><string name="a">{}</string></resources>'.format, "<b>", "</b>"),
    "a.srt": (cues, "<i>", "</i>"),
    "a.epub": (lambda text: book(f"<p>{text}</p>"), "<em>", "</em>"),
    "a.odt": (
        lambda text: odt(test_opendocument.p(text)),
        '<text:span text:style-name="B1">',
        "</text:span>",
    ),
}


@pytest.fixture
def moves_the_verb(chat_server):
    chat_server.answers = {marked("<g1>", "</g1>", SOURCE): marked("<g1>", "</g1>", TARGET)}


@pytest.mark.parametrize("name", INLINE)
def test_formatting_follows_its_words(moves_the_verb, send, name):
    write, *tags = INLINE[name]
    result = send(name, write(marked(*tags, SOURCE)))
    content = result.content
    written = "".join(parts_of(content).values()) if content[:2] == b"PK" else content.decode()
    assert marked(*tags, TARGET) in written
    assert "tag_misplaced" not in codes(result)


def test_formatting_follows_its_words_in_word(moves_the_verb, send):
    content = word.docx(word.p("She has ", word.r("sold", word.BOLD), " the old car."))
    result = send("a.docx", content)
    assert word.outline(parts_of(result.content)["word/document.xml"]) == marked("*", "*", TARGET)
    assert codes(result) == []


def test_formatting_follows_its_words_in_powerpoint(moves_the_verb, send):
    result = send("a.pptx", slides(["She has ", "*sold", " the old car."]))
    runs = [run[:2] for run in test_pptx.title_runs(result.content)]
    assert runs == [("Sie hat das alte Auto ", None), ("verkauft", True), (".", None)]
