from tolka.adapters.encoder_decoder.placeholders import Masked
from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage


def masked(text, **options):
    return Masked(mark_passage(Draft(text), 0, Glossary({})), **options)


def restore(text, output, **options):
    restored = masked(text, **options).restore(Draft(output))
    return restored.draft.text, restored.lost, restored.mended


def test_neighbours_share_a_label():
    assert masked("Hi {first} {last}, see %s/%s.").draft.text == "Hi X1, see X2."


def test_named_spans_may_move_and_bare_ones_may_not():
    assert restore("{a} by {b}", "X2 mit X1") == ("{b} mit {a}", 0, 0)
    assert restore("%s by %d", "X2 mit X1") == ("%s mit %d", 0, 2)


def test_lost_doubled_and_invented_labels():
    assert restore("{a} by {b}", "X1 mit") == ("{a} mit", 1, 0)
    assert restore("{a} by {b}", "X1 X1 mit X2 X7.") == ("{a} mit {b}.", 0, 2)


def test_labels_as_models_misspell_them():
    assert restore("{a} by {b}", "x1 mit X 2") == ("{a} mit {b}", 0, 0)


def test_text_that_looks_like_a_label_stays_text():
    assert restore("X2 likes {a}", "X1 mag X2") == ("X2 mag {a}", 0, 0)
    assert restore("size X 1 of {a}", "Größe X 1 von X2") == ("Größe X 1 von {a}", 0, 0)


def test_a_span_inside_a_word_is_set_apart_and_joined_again():
    assert masked(r"One\nTwo").draft.text == "One X1 Two"
    assert restore(r"One\nTwo", "Eins X1 Zwei")[0] == r"Eins\nZwei"


def test_a_count_gets_a_numeral_of_its_own():
    assert masked("%d new files of 37", numerals=True).draft.text == "48 new files of 37"
    assert masked("{count} file", numerals=True).draft.text == "1 file"
    assert masked("{account} files", numerals=True).draft.text == "X1 files"
    assert (
        restore("%d files of 37", "48 von 37 oder 4,48", numerals=True)[0] == "%d von 37 oder 4,48"
    )


def test_an_apostrophe_does_not_quote_a_placeholder():
    assert restore("photo of {name}", "photo d'X1")[0] == "photo d’{name}"
