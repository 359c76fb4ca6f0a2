"""Random edits of a source and of its translation, with updates and `--accept` between them."""

import json
import random
import re

import pytest

from tests.service.project.conftest import read, snapshot, write
from tests.service.project.test_update import FILES, update

WORDS = "red", "green", "blue", "small", "old", "new"  # few, so that texts repeat
BY_PERSON = re.compile(r"Satz \d+ von Anna\.")
TEXT = re.compile(rf"{BY_PERSON.pattern}|THE [A-Z]+ DOOR[.!]")


def edit_source(texts, choose):
    items, text = list(texts.items()), f"The {choose.choice(WORDS)} door."
    index, new_key = choose.randrange(len(items)), choose.randrange(10**6)
    key, old = items[index]
    match choose.choice(["add", "remove", "rewrite", "restyle", "rename", "move"]):
        case "add":
            items.insert(index, (new_key, text))
        case "remove" if len(items) > 1:
            del items[index]
        case "rewrite":
            items[index] = key, text
        case "restyle":
            items[index] = key, old.title().replace(".", "!")
        case "rename":
            items[index] = new_key, old
        case "move":
            items.insert(choose.randrange(len(items)), items.pop(index))
    return dict(items)


def edit_translation(name, text, own, choose):
    found = list(TEXT.finditer(text))
    if not found:
        return text
    chosen, kind = choose.choice(found), choose.choice(["correct", "correct", "empty", "add"])
    if kind == "add" and name == "a.md":
        own = f"{chosen[0]}\n- {own}"
    elif kind == "add" and name == "a.json":
        return json.dumps(json.loads(text) | {own.split()[1]: own}, indent=2)
    elif kind == "add" and name == "a.po":
        return f'{text}\n#, fuzzy\nmsgid "Only {own.split()[1]}"\nmsgstr "{own}"\n'
    elif kind == "empty" and name in ("a.json", "a.po", "a.xlf", "a.txt"):
        own = ""
    return text[: chosen.start()] + own + text[chosen.end() :]


@pytest.mark.parametrize("seed", [*range(5), 7, 9, 27])
@pytest.mark.parametrize("name", ["a.json", "a.yml", "a.md", "a.txt", "a.srt", "a.po", "a.xlf"])
def test_no_text_of_a_persons_is_lost_and_a_second_update_changes_nothing(tolka, name, seed):
    choose, output = random.Random(f"{name}{seed}"), f"de/{name}"
    texts = {key: f"The {word} door." for key, word in enumerate(WORDS[:4])}
    write(name, FILES[name](texts))
    update(tolka, name)
    omitted = []
    reused = set()  # Tolka has copied these from its memory
    given_up = set()  # of these, perhaps only such a copy is left
    for step in range(12):
        remembered, has_edited = set(BY_PERSON.findall(read("tolka.lock"))), False
        for number in range(choose.randint(1, 3)):
            if choose.random() < 0.55:
                write(name, FILES[name](texts := edit_source(texts, choose)))
            else:
                own, has_edited = f"Satz {step}{number} von Anna.", True
                write(output, edit_translation(name, read(output), own, choose))
        written = set(BY_PERSON.findall(read(output)))
        if seed % 2 and choose.random() < 0.4:
            keys = choose.sample(list(texts), choose.randint(0, len(texts)))
            omitted = [f"--omit-key=key{key}{'|*' * (name == 'a.po')}" for key in keys]
        if seed % 3 and choose.random() < 0.3:
            before = snapshot()[output]
            update(tolka, name, "--accept", *omitted)
            assert (snapshot()[output], tolka.sentences) == (before, [])
            assert not BY_PERSON.search(read("tolka.lock"))
            remembered, before, has_edited = set(), snapshot(), True
            update(tolka, name, "--accept", *omitted)
            assert snapshot() == before
        update(tolka, name, "--update", *omitted)
        # Only a person's edit may deal with a text that the lock holds.
        expected = written if has_edited else written | remembered
        given_up |= reused if has_edited else set()
        present = BY_PERSON.findall(read(output))
        assert expected - given_up <= {*present, *BY_PERSON.findall(read("tolka.lock"))}
        reused |= {text for text in present if present.count(text) > 1}

        before = snapshot()
        update(tolka, name, "--update", *omitted)
        assert (snapshot(), tolka.sentences) == (before, [])
        update(tolka, name, "--check", *omitted)
