import pytest

from tests.service.formats.translators import file, saying
from tolka.errors import TolkaError
from tolka.formats import parse_file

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
    document = parse_file((HEAD + cue).encode(), "a.srt", "de")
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
