"""Training sees text as the pipeline will present it."""

import pytest

from tests.fixtures.backends import Gate, pipeline_of
from tolka.evaluation.messages import Message, distinct_messages
from tolka.pipeline.options import Options
from tolka.training.examples import Direction, ExampleMaker
from tolka.training.run import split_messages
from tolka.training.vocabulary import learn_vocabulary
from tolka_model.checkpoints.tokenizers import JsonTokenizer

LEARNED = [  # source, target, and what the model is to write for each sentence
    ("Hi {name}!", "Hallo {name}!", ["Hallo X1!"]),
    ("Copy {a} to {b}", "Nach {b} kommt {a}", ["Nach X2 kommt X1"]),
    ("cannot move %s to %s", "kann %s nicht nach %s legen", ["kann X1 nicht nach X2 legen"]),
    ("Found %d files", "%d Dateien gefunden", ["37 Dateien gefunden"]),
    ("Use --all or --all-tags", "Nimm --all-tags oder --all", ["Nimm X2 oder X1"]),
    ("Read from <file> now", "Jetzt aus <Datei> lesen", ["Jetzt aus X1 lesen"]),
    ("Łukasz is here.", "Łukasz ist da.", ["X1 ist da."]),
    ("• It’s saved...", "• Es ist gesichert …", ["Es ist gesichert"]),
    ("It failed. Try again.", "Es ging nicht. Noch einmal.", ["Es ging nicht.", "Noch einmal."]),
    ("It failed, so try again.", "Es ging nicht. Noch einmal.", ["Es ging nicht. Noch einmal."]),
]


@pytest.fixture
def maker(served_checkpoints):
    return ExampleMaker(Direction(served_checkpoints[0], "en", "de"))


def written(maker, source, target):
    examples = maker.examples(Message(source, target))
    return [maker.direction.checkpoint.tokenizer.decode(example.target) for example in examples]


@pytest.mark.parametrize(("source", "target", "expected"), LEARNED)
async def test_an_example_has_the_pipelines_request_and_its_placeholders(
    source, target, expected, maker, served_checkpoints, local_backend
):
    assert written(maker, source, target) == expected
    gate = Gate(local_backend)
    pipeline = pipeline_of(served_checkpoints, local_backend).with_backend(gate)
    await pipeline.translate([source], Options("de", "en"))
    first_requests = {request.source for request in gate.requests[: len(expected)]}
    assert {each.source for each in maker.examples(Message(source, target))} == first_requests


def test_wrapped_lines_are_joined(maker):
    source, target = "The file could not\nbe saved.", "Die Datei konnte\nnicht gesichert\nwerden."
    assert written(maker, source, target) == ["Die Datei konnte nicht gesichert werden."]


def test_a_letter_that_the_pipeline_can_restore_may_be_unknown(maker):
    [example] = maker.examples(Message("Open the file", "Öffnen der Datei"))
    assert maker.direction.checkpoint.tokenizer.unknown_token in example.target


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("One file", "%d Datei", "placeholders"),
        ("Hi {name}!", "Hallo!", "placeholders"),
        ("It failed. Try again.", "Noch einmal.", "do not pair up"),
        ("%s: %d", "%s: %d", "no words"),
        ("This was never translated", "This was never translated", "not translated"),
        ("DELETE ALL FILES", "ALLE DATEIEN LÖSCHEN", "capitals"),
        ("The house", "Das 房子", "cannot write"),
        ("The house", "Haus " * 200, "too long"),
    ],
)
def test_what_would_teach_a_fault_is_skipped_and_counted(source, target, reason, maker):
    assert written(maker, source, target) == []
    [(stated, count)] = maker.skipped.items()
    assert reason in stated and count == 1


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("_Open", "Ö_ffnen"), ("Open", "Öffnen")),
        (("E&xit now", "Jetzt &beenden"), ("Exit now", "Jetzt beenden")),
        (("打开(~O)...", "~Open..."), ("打开...", "Open...")),
        (("Set max_size", "max_size setzen"), None),
        (("Run pg_dump", "请运行pg_dump命令"), None),
        (("R&D costs", "Kosten für F&E"), None),
        (("Cut & paste", "Schneiden & Kleben"), None),
        (("A&nbsp;house", "Ein&nbsp;Haus"), None),
    ],
)
def test_only_a_shortcut_sign_is_removed(pair, expected):
    assert distinct_messages([pair]) == [expected or pair]


def test_validation_is_apart_from_training_whatever_the_order_and_the_repeats():
    pairs = [(f"text {number}", f"Text {number}") for number in range(100)]
    training, validation = split_messages(distinct_messages(pairs * 2))
    assert len(validation) == 10 and sorted(training + validation) == sorted(pairs)
    assert split_messages(distinct_messages(pairs[::-1])) == (training, validation)


def test_a_learned_vocabulary_spells_both_languages():
    texts = ["无法打开文件，请重试。", "Cannot open X1: the file is 12\xa0MB…"] * 5
    inner, size = learn_vocabulary(texts, 8000)
    tokenizer = JsonTokenizer(inner)
    assert len(tokenizer.vocabulary()) == size
    for text in (texts[0], "the 21 MB file… 打开"):
        assert tokenizer.decode([piece.token for piece in tokenizer.encode(text)]) == text
