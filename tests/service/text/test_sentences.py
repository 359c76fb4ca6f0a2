import pytest

from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage
from tolka.text.sentences import LONGEST, core, spacing, split_in_two, split_sentences


def marked(text):
    return mark_passage(Draft(text), 0, Glossary({}))


def sentences(text, language="en", split="lines_and_sentences"):
    return [text[start:end] for start, end in split_sentences(marked(text), language, split)]


@pytest.mark.parametrize(
    "parts",
    [
        ["Ms. Lee met Dr. Roy at 5 p.m. in St. Louis.", "They left!", "Why?"],
        ['He said: "Go home.', 'It is late."', "Then he left."],
        ['"Who is it?" she asked.', "(Nobody knew.", "It was dark.)", "We waited."],
        ["Open https://example.org/a.B?c=d.", "{name} is next.", "It is `a. B` now."],
        ["It worked 🎉", "Close the door."],
    ],
)
def test_english(parts):
    assert sentences(" ".join(parts)) == parts


@pytest.mark.parametrize(
    ("language", "parts"),
    [
        ("zh", ["你好。", "我很好！", "他说：“走吧。", "太晚了。”", "然后他走了。"]),
        ("zh-Hant", ["今天下雨嗎？", "沒有。"]),
        ("ja", ["こんにちは。", "「元気です。」と彼は言った。", "さようなら。"]),
    ],
)
def test_scripts_without_spaces(language, parts):
    assert sentences("".join(parts), language) == parts


@pytest.mark.parametrize(
    ("language", "parts"),
    [
        ("de", ["Er traf in der 25. Minute.", "Dann kam z. B. Regen."]),
        ("fr", ["« Qui est là\u00a0?\u00a0» demande M. Roux.", "Personne."]),
    ],
)
def test_other_languages(language, parts):
    assert sentences(" ".join(parts), language) == parts


def test_lines_and_columns_stand_alone():
    text = " one\r\n\r\n\ttwo\tthree    four\u2028five \n"
    assert sentences(text) == ["one", "two", "three", "four", "five"]


def test_other_ways_to_split():
    text = "One line\ngoes on. Two.\n\nThree."
    assert sentences(text, split="sentences") == ["One line\ngoes on.", "Two.", "Three."]
    assert sentences(text, split="none") == ["One line", "goes on. Two.", "Three."]


@pytest.mark.parametrize("sentence", ["The cat sat on the mat. ", "今天天气很好。"])
def test_no_boundary_is_lost_between_windows(sentence):
    assert sentences(sentence * 700) == [sentence.strip()] * 700


@pytest.mark.parametrize(("unit", "end"), [("a red box, ", ","), ("word ", "word"), ("天", "天")])
def test_a_long_sentence_is_cut_at_the_best_place(unit, end):
    parts = sentences(unit * 1000)
    assert all(len(part) <= LONGEST and part.endswith(end) for part in parts)
    assert "".join(parts).replace(" ", "") == (unit * 1000).replace(" ", "")


def test_a_mark_is_never_cut():
    url = "https://example.org/" + "a,b." * 400 + "c"
    assert any(url in part for part in sentences(f"See {url} for more."))
    assert split_in_two(marked(url), anywhere=True) == []


def test_halves_meet_at_a_clause():
    text = "Well, when the rain had stopped, we went out to see the river"
    assert [text[a:b] for a, b in split_in_two(Draft(text))] == [
        "Well, when the rain had stopped,",
        "we went out to see the river",
    ]
    assert split_in_two(Draft("no clause ends here")) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- [x] 🎉 Buy milk… ✓", "Buy milk"),
        ("a) {name} left", "{name} left"),
        ("-5 is low", "-5 is low"),
    ],
)
def test_core(text, words):
    assert text[slice(*core(marked(text)))] == words


@pytest.mark.parametrize(
    ("gap", "source", "translation", "expected"),
    [
        ("", "你好。", "Hello.", " "),
        ("", "他姓龘。", "His name is 龘.", " "),
        ("", "你好。", "こんにちは。", ""),
        (" ", "Hello.", "“你好。”", ""),
        ("\n", "Hello.", "你好。", "\n"),
        ("  ", "Hello.", "Hallo.", "  "),
    ],
)
def test_spacing(gap, source, translation, expected):
    assert spacing(gap, source, translation) == expected
