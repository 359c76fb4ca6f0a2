"""What a memory finds for a text, and what it must leave to the model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tolka import Memory, NearMatch, TolkaError
from tolka.memory.export import write_tmx
from tolka.memory.reading import read_parallel_file
from tolka.text.draft import Draft

TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\ufffc"), min_size=1).filter(
    str.strip
)


def find(memory, text):
    match = memory.find(Draft(text))
    return match and match.draft.text


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("Save  all ", " Alles sichern", "Save  all ", " Alles sichern"),
        ("Save all", "Alles sichern", "\tSave  all\n", "\tAlles sichern\n"),
        ("Cafe\u0301 open", "Café offen", "Café open", "Café offen"),
        ("Line\none", "Zeile\neins", "Line\r\none", "Zeile\r\neins"),
        ("Delete 3 files?", "3 Dateien löschen?", "Delete 12 files?", "12 Dateien löschen?"),
        ("Delete 3 files?", "3 Dateien löschen?", "Delete 1,200 files?", "1.200 Dateien löschen?"),
        ("Delete 3 files?", "3 Dateien löschen?", "Delete {n} files?", "{n} Dateien löschen?"),
        ("Pay 1,200.50 now", "Zahle 1.200,50", "Pay 7.25 now", "Zahle 7,25"),
        ("Get 2.5 now", "Hole 2.5", "Get 3.100 now", "Hole 3.100"),
        ("Wait 2.5 days", "Warte 2.5 Tage", "Wait 1,200.5 days", "Warte 1.200,5 Tage"),
        ("Open at 9 AM", "Ab 9 Uhr offen", "Open at 10 AM", "Ab 10 Uhr offen"),
        ("Page 2 of 7", "Von 7 die Seite 2", "Page 7 of 9", "Von 9 die Seite 7"),
        ("Order 1 has left", "Auftrag 1 ist weg", "Order 42 has left", "Auftrag 42 ist weg"),
        ("Copy {a} to {b}", "Nach {b}: {a}", "Copy {b} to %(c)s", "Nach %(c)s: {b}"),
        ("Copy %s to %s", "Nach %2$s: %1$s", "Copy {a} to {b}", "Nach {b}: {a}"),
        ("Copy %s to %d", "Kopiere %s nach %d", "Copy %.9s to %u", "Kopiere %.9s nach %u"),
        ("Hi {a}, 3 new", "Hallo, 3 neue", "Hi {a}, 4 new", "Hallo, 4 neue"),
        ("Click <b>Save</b>", "<b>Sichern</b> klicken", "Click Save", "Sichern klicken"),
    ],
)
def test_an_entry_serves_other_spaces_numbers_and_placeholders(source, target, text, expected):
    assert find(Memory([(source, target)], "en", "de"), text) == expected


@pytest.mark.parametrize(
    ("source", "target", "text"),
    [
        ("The payment failed", "Die Zahlung schlug fehl", "The payment succeeded"),
        ("The payment failed", "Die Zahlung schlug fehl", "The payment failed?"),
        ("Polish", "Polnisch", "polish"),
        ("Set it to 3", "Stelle 3 ein", "Set it to -3"),
        ("Open file2", "Öffne file2", "Open file3"),
        ("Hello {name}", "Hallo {name}", "Hello Anna"),
        ("Hello {name}", "Hallo", "Hello {user}"),
        ("Wait 2 days", "Warte zwei Tage", "Wait 3 days"),
        ("Open at 3 pm", "Ab 15 Uhr offen", "Open at 4 pm"),
        ("Open at 12 PM", "Ab 12 Uhr offen", "Open at 3 PM"),
        ("It is 1.5 cm long", "Es ist 15 mm lang", "It is 3 cm long"),
        ("1.5 billion dollars", "1,5 Milliarden Dollar", "1 billion dollars"),
        ("Name Size", "Name Größe", "Name\tSize"),
        ("Page 2 of 2", "Seite 2 von 2", "Page 3 of 4"),
        ("Copy {a} to {b}", "Nach {b}: {a}", "Copy %s to %d"),  # printf would swap the arguments
        ("Save all", "Alles sichern", "Save\nall"),
        ("%b %e", "%e. %b", "%A %d"),
        ("{n, plural, other {cat}} x", "{n, plural, other {Katze}} x", "{n, plural, other {a}} x"),
    ],
)
def test_what_might_come_out_wrong_is_not_found(source, target, text):
    assert find(Memory([(source, target)], "en", "de"), text) is None


def test_a_count_that_needs_another_plural_takes_another_entry():
    polish = Memory([("Delete 2 files", "Usuń 2 pliki"), ("2 of 7", "2 z 7")], "en", "pl")
    assert find(polish, "Delete 23 files") == "Usuń 23 pliki"
    assert find(polish, "5 of 7") == "5 z 7"
    assert find(polish, "Delete 5 files") is None
    polish.add([("Delete 9 files", "Usuń 9 plików")])
    assert [find(polish, f"Delete {n} files") for n in (5, 4)] == ["Usuń 5 plików", "Usuń 4 pliki"]
    assert find(Memory([("1 selected", "1 choisi")], "en", "fr"), "2 selected") is None


@pytest.mark.parametrize(
    ("languages", "source", "target", "fitting", "other"),
    [
        ("en pl", "Delete {} files", "Usuń {} pliki", ("2", "24"), "1,005"),
        ("en ru", "{} of the files failed", "{} файла не удалось", ("2", "3"), "5"),
        ("en fr", "Wait {} seconds", "Attendez {} secondes", ("30", "5"), "0.5"),
        ("en fr", "The {}st day", "Le {}ème jour", ("21", "31"), "1"),
        ("de en", "Der {}. Tag", "The {}th day", ("4", "11"), "22"),
        ("de en", "Ab {} Uhr", "From {} a.m.", ("9", "10"), "15"),
    ],
)
def test_a_number_is_put_only_where_the_words_fit_it(languages, source, target, fitting, other):
    old, new = fitting
    memory = Memory([(source.format(old), target.format(old))], *languages.split())
    assert find(memory, source.format(new)) == target.format(new)
    assert find(memory, source.format(other)) is None


def test_a_number_that_was_converted_to_myriads_is_not_replaced():
    memory = Memory([("Revenue was 3.5 billion.", "收入为35亿。")], "en", "zh")
    assert find(memory, "Revenue was 7 billion.") is None


def test_the_latest_translation_counts_also_for_other_numbers():
    memory = Memory([("Drop 2 rows", "2 Reihen weg"), ("Drop 3 rows", "3 Reihen weg")], "en", "de")
    memory.add([("Drop 2 rows", "2 Zeilen weg")])
    assert len(memory) == 2
    assert [find(memory, f"Drop {n} rows") for n in (2, 3, 4)] == [
        "2 Zeilen weg",
        "3 Reihen weg",
        "4 Zeilen weg",
    ]
    assert find(Memory(memory.pairs(), "en", "de"), "Drop 4 rows") == "4 Zeilen weg"


def test_the_nearest_entry_is_found_among_many_that_share_its_words():
    pairs = [(f"The payment of customer c{n} was late", "spät") for n in range(5000)]
    memory = Memory([("The payment failed", "Fehlschlag"), *pairs], "en", "de")
    memory.words.update()
    assert memory.find_near("The payments failed") == [
        NearMatch("The payment failed", "Fehlschlag", 94)
    ]
    assert memory.find_near("The sky is blue") == []


def test_a_memory_serves_the_variants_of_its_languages_and_no_others():
    memory = Memory([], "EN-us", "de")
    memory.check_languages("auto", "de-AT")
    memory.check_languages("en", "DE")
    for pair in [("en", "fr"), ("fr", "de")]:
        with pytest.raises(TolkaError, match="for en-US to de"):
            memory.check_languages(*pair)


@given(st.dictionaries(TEXTS, TEXTS, min_size=1))
def test_any_entry_comes_back_as_it_was_written_and_survives_an_export(entries):
    memory = Memory(entries.items(), "en", "de")
    assert {source: find(memory, source) for source in entries} == entries
    exported = write_tmx(memory.pairs(), "en", "de")
    assert read_parallel_file(exported, "a.tmx", "en", "de", 1000).pairs == list(entries.items())
