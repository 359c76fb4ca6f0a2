import pytest

from tests.service.formats.translators import file, saying
from tolka import formats
from tolka.errors import TolkaError

HEAD = "1\n00:00:01,000 --> 00:00:02,000\n"


@pytest.mark.parametrize(
    ("cue", "expected"),
    [
        ("We will leave\nbefore noon.", ["We will leave before noon."]),
        ("<i>I told</i>\n<i>John to go.</i>", ["I told John to go."]),
        ("- Ready?\n- Not yet, I\nneed time.", ["Ready?", "Not yet, I need time."]),
        ("<i>- Ready?</i>\n<i>-No.</i>", ["Ready?", "No."]),
        ("{\\an8}<font color='red'>Up here</font>", ["Up here"]),
        ("It was\n1984", ["It was 1984"]),
        ("One\n\nstray\n2\n00:00:03,000 --> 00:00:04,000\nTwo", ["One", "stray", "Two"]),
    ],
)
def test_what_the_model_sees(cue, expected):
    document = formats.read((HEAD + cue).encode(), "a.srt", "de")
    assert [passage.text for passage in document.passages] == expected


@pytest.mark.parametrize(
    ("cue", "translation", "expected"),
    [
        ("One\ntwo", "eins zwei drei vier", "eins zwei\ndrei vier"),
        ("One", "Wort " * 9 + "Ende", "Wort Wort Wort Wort Wort\nWort Wort Wort Wort Ende"),
        ("One\ntwo", "我们中午之前出发", "我们中午\n之前出发"),
        ("One\ntwo", "Eins", "Eins"),
        ("One", "<b> --> {\\an8}", "‹b> → {∖an8}"),
        ("One", "a\n\nb", "a\nb"),
    ],
)
def test_lines_are_wrapped_again(cue, translation, expected):
    assert file(HEAD + cue + "\n", "a.srt", saying(translation)) == HEAD + expected + "\n"


def test_webvtt_keeps_all_but_the_text():
    source = (
        "WEBVTT - a title\r\nKind: captions\r\n\r\nSTYLE\r\n::cue { color: red }\r\n\r\n"
        "NOTE a note\r\n\r\nintro\r\n00:01.000 --> 00:02.000 align:start\r\n"
        "<v Anna>%s\r\n<v Bob><c.loud>%s</c> <00:01.500>%s\r\n"
    )
    assert file(source % ("a &amp; b", "c", "d"), "a.vtt") == source % ("A &amp; B", "C", "D")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", "Just some text", "No subtitle was found"),
        ("a.srt", HEAD + "One\n\n2\n00:00:03,000 -> 00:00:04,000\nTwo", "line 6"),
        ("a.vtt", HEAD + "One", "must begin with WEBVTT"),
    ],
)
def test_a_broken_file_is_refused(name, content, message):
    with pytest.raises(TolkaError, match=message):
        file(content, name)


@pytest.mark.parametrize(
    "cue",
    [
        "[a door opens]\ncome in, and shut it behind you",
        "who is there, at this late hour?\nJOHN: me",
        "♪ I love the rain ♪\n♪ and the sun ♪",
        ">> who is there, at this late hour?\n>> me",
    ],
)
def test_speakers_sounds_and_lines_of_a_song_stay_apart(cue):
    head = "1\n00:00:01,000 --> 00:00:02,000\n"
    assert file(head + cue, "a.srt") == head + cue.upper()


def srt(cues, step=2):
    times = "{0}\n00:00:{0:02},000 --> 00:00:{1:02},000\n{2}\n"
    return "\n".join(times.format(n * step, n * step + 2, cue) for n, cue in enumerate(cues))


def seen(source, name="a.srt"):
    return [passage.text for passage in formats.read(source.encode(), name, "de").passages]


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["We will\nleave", "before", "noon.", "Good."], ["We will leave before noon.", "Good."]),
        (["I told", "John to go."], ["I told John to go."]),
        (["I saw Mr.", "Smith today."], ["I saw Mr. Smith today."]),
        (["Stop. We will", "go home. Now."], ["Stop.", "We will go home.", "Now."]),
        (["- Why?\n- Because I", "want to."], ["Why?", "Because I want to."]),
        (["I think...", "...that I know."], ["I think that I know."]),
        (["<i>I told</i>\n<i>you to</i>", "{\\an8}<i>go.</i>"], ["I told you to go."]),
        (["so we went", "to the shop"], ["so we went to the shop"]),
        (["我们中午", "之前出发。"], ["我们中午之前出发。"]),
    ],
)
def test_a_sentence_over_several_cues_is_one_passage(cues, expected):
    assert seen(srt(cues)) == expected


@pytest.mark.parametrize(
    "cues",
    [
        ["Chapter one", "The long night"],
        ["I think...", "Never mind."],
        ["I was going to--", "no, you were not."],
        ["[a door opens]", "come in."],
        ["♪ I love the rain ♪", "and so do I."],
        ["POLICE STATION", "Come in, please."],
        ["I will", "JOHN: no."],
    ],
)
def test_what_is_no_sentence_stays_cue_by_cue(cues):
    assert seen(srt(cues)) == cues


def test_a_pause_a_speaker_or_a_time_in_the_text_ends_a_sentence():
    assert len(seen(srt(["I will", "go."], step=5))) == 2
    assert len(seen(srt(["I will", "- go."]))) == 2
    assert len(seen("WEBVTT\n\n" + srt(["<v Ann>I will", "<v Bob>go."]), "a.vtt")) == 2
    assert len(seen("WEBVTT\n\n" + srt(["<v Ann>I will", "<v Ann>go."]), "a.vtt")) == 1
    assert len(seen("WEBVTT\n\n" + srt(["I <00:00:01.000>will", "go."]), "a.vtt")) == 2
    assert len(seen(srt(["on and on"] * 20))) == 3


@pytest.mark.parametrize(
    ("cues", "translations", "expected"),
    [
        (["aa bb cc", "dd."], ["ee ff gg hh."], ["ee ff gg", "hh."]),
        (["aa bb cc dd", "ee ff gg."], ["aa bb cc, dd ee ff gg."], ["aa bb cc,", "dd ee ff gg."]),
        (["<i>aa bb...</i>", "<i>...cc dd.</i>"], ["ee ff."], ["<i>ee...</i>", "<i>...ff.</i>"]),
        (["Stop. Aa bb", "cc dd. Yes."], ["Nein.", "Ee ff.", "Ja."], ["Nein. Ee", "ff. Ja."]),
        (["aa <b>bb</b>", "cc dd."], ["ee ff gg hh@bb."], ["ee ff", "gg <b>hh</b>."]),
        (["thank", "you", "so much."], ["Vielen Dank."], ["Vielen", "Dank.", "Dank."]),
        (["we leave", "by noon."], ["我们中午出发。"], ["我们中", "午出发。"]),
    ],
)
def test_a_sentence_is_shared_out_over_its_cues(cues, translations, expected):
    assert file(srt(cues), "a.srt", saying(*translations)) == srt(expected)


def ass(*texts, style="Default"):
    line = "Dialogue: 0,0:00:0{0}.00,0:00:0{0}.90,{1},Ann,0,0,0,,{2}\r\n"
    return (
        "[Script Info]\r\nTitle: a film\r\n\r\n[Events]\r\n"
        "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\r\n"
        "Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,a note\r\n"
    ) + "".join(line.format(n, style.format(n), text) for n, text in enumerate(texts))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"{\an8\pos(1,2)}one, two\Nthree four.", r"{\an8\pos(1,2)}ONE, TWO\NTHREE FOUR."),
        (r"- one?\N- a {\i1}two{\i0} b\hc{a note}", r"- ONE?\N- A {\i1}TWO{\i0} B\hC{a note}"),
        (r"{\p1}m 0 0 l 9 0{\p0}one", r"{\p1}m 0 0 l 9 0{\p0}ONE"),
        (r"{\c&HFF&\p2}m 0 0 b 1 1", r"{\c&HFF&\p2}m 0 0 b 1 1"),
        ("word " * 20 + "end", "WORD " * 20 + "END"),
        ("", ""),
    ],
)
def test_ass_keeps_all_but_the_words(text, expected):
    assert file(ass(text), "a.ass") == ass(expected)


def test_ass_joins_the_cues_of_one_style_and_writes_no_override():
    assert file(ass("I will", "go."), "a.ssa", saying(r"{\b1} a\Nb")) == ass("(∖b1)", "a∖Nb")
    assert seen(ass("I will", "go.", style="S{}"), "a.ass") == ["I will", "go."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "One", r"below the line \[Events\]"),
        ("[Events]\nFormat: Text, Start, End", "Format on line 2"),
        ("[Events]\nDialogue: 0,0:00:01.00", "Line 2 has 2 of 10"),
        (ass("a").replace("0:00:00.90", "soon"), "times on line 7"),
    ],
)
def test_broken_ass_is_refused(content, message):
    with pytest.raises(TolkaError, match=message):
        file(content, "a.ass")
