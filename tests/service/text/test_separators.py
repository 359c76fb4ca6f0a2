import pytest

from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage
from tolka.text.separators import label_items, lost_part


def marked(text):
    return mark_passage(Draft(text), 0, Glossary({}))


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("Home » Shoes > Red shoes", ["Home", "Shoes", "Red shoes"]),
        ("Sign in → Sign up -", ["Sign in", "Sign up"]),
        ("Run `a / b` now", []),
        ("Cliquez sur « oui » ici", []),
        ("He left - for good.", []),
        ("Storm - the whole town is without power again", []),
    ],
)
def test_label_items(text, items):
    assert [text[start:end] for start, end in label_items(marked(text))] == items


@pytest.mark.parametrize(
    ("source", "translation", "lost"),
    [
        ("Sign in / Sign up", "Anmelden", True),
        ("Sign in → Sign up", "Anmelden →", True),
        ("Please sign in / sign up now.", "Bitte jetzt anmelden.", True),
        ("Sign in / Sign up", "Anmelden / Registrieren", False),
        ("Ask him / her.", "Frag ihn oder sie.", False),
        ("Terms & Conditions", "Geschäftsbedingungen", False),
        ("He has left - for good.", "Er ging endgültig.", False),
    ],
)
def test_lost_part(source, translation, lost):
    assert lost_part(marked(source), marked(translation)) == lost
