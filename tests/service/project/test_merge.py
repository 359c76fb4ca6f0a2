import json

from tolka import formats
from tolka.project.keys import Keys
from tolka.project.lock import LockEntry, source_digest, text_digest
from tolka.project.merge import Drop, Keep, Translate, merge


def units(content, name):
    text = content if isinstance(content, str) else json.dumps(content)
    return formats.read(text.encode(), name).units


def merged(before, translation, now, name="a.json", **options):
    existing = units(translation, name)
    lock = [
        LockEntry(unit.key, source_digest(source), text_digest(unit), "", "tolka")
        for source, unit in zip(units(before, name), existing, strict=False)
    ]
    lock += [LockEntry(None, "", text_digest(unit), "", "person") for unit in existing[len(lock) :]]
    return merge(lock, units(now, name), existing, **options)


def test_strings_are_kept_by_their_source_under_any_key():
    before = {"same": "Red", "changed": "Blue", "renamed": "Green", "gone": "Black"}
    translation = {"same": "Rot", "changed": "Blau", "renamed": "Grün", "gone": "Schwarz"}
    now = {"same": "Red", "changed": "Pink", "other": "Green", "new": "White", "number": "42"}
    assert merged(before, translation, now) == [
        *(Keep(0, 0), Translate(1), Keep(2, 2), Translate(3), Keep(4, None)),
        *(Drop(1, 1), Drop(3, None)),
    ]


def test_a_skipped_key_gets_its_source_back():
    source = {"brand": "Apple"}
    actions = merged(source, {"brand": "Apfel"}, source, keys=Keys(skipped=["br*"]))
    assert actions == [Keep(0, None), Drop(0, 0)]


def test_a_paragraph_that_a_person_added_stays():
    actions = merged("Red\n\nBlue", "Rot\n\nBlau\n\nNachwort", "Blue\n\nRed", "a.md")
    assert actions == [Keep(0, 1), Keep(1, 0), Keep(None, 2)]
