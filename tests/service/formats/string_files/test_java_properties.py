import pytest

from tests.service.formats import translators
from tests.service.formats.string_files.readers import read_properties
from tests.service.formats.translators import file, saying
from tolka import formats


def test_only_values_change():
    source = "# a = b\n! c\\\nd\\:e : %s\n  f\t%s\ng\nh=\n# NOI18N\ni=j\n"
    result = file(source % ("one \\\n   two", "caf\\u00e9"), "a.properties")
    assert result == source % ("ONE TWO", "CAF\\u00c9")


@pytest.mark.parametrize("comment", ["# in ASCII", "# é"])
@pytest.mark.parametrize("text", ["Größe", "= a: b #c", "a\\b\nc", "l'eau"])
def test_another_reader_gets_what_the_model_wrote(text, comment):
    result = file(f"{comment}\na b", "a.properties", saying(text))
    assert read_properties(result) == {"a": text}
    assert result.isascii() == comment.isascii()


@pytest.mark.parametrize(
    ("source", "read", "answer", "written"),
    [
        ("The {0}", "The {0}", "L'{0} d'eau", "L''{0} d''eau"),
        ("It''s '{'", "It's '{'", "C'est '{'", "C''est '{'"),
        ("It's {0}", "It's {0}", "C'est {0}", "C'est {0}"),
    ],
)
def test_apostrophes_double_in_a_message_format(source, read, answer, written):
    assert translators.strings(f"a={source}".encode(), "a.properties") == {"a": read}
    assert file(f"a={source}", "a.properties", saying(answer)) == f"a={written}"


def test_a_choice_is_pointed_out():
    [warning] = formats.read(b"a=See {0,choice,0#none|1#one}", "a.properties", "de").warnings
    assert (warning.code, warning.where) == ("untranslated", "a")
