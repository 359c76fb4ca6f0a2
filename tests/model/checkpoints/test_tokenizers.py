"""The same tokens and spans on `tokenizers` 0.x and 1.x. `make test-wheel` runs this on 1.x."""

import json
import pickle

import pytest
import tokenizers

from tests.fixtures.toy import write_toy_checkpoint
from tolka_model.checkpoints.families.bart import Bart
from tolka_model.checkpoints.files import Files
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.tokenizers import JsonTokenizer

SPACES = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
LETTERS = ["<unk>", "▁", "a", "b"]


def covered(tokenizer, text):
    """What each token stands for, with bars between them."""
    pieces = tokenizer.encode(text)
    assert tokenizer.tokens(text) == [piece.token for piece in pieces]
    return "|".join(text[piece.start : piece.end] for piece in pieces)


def numbered(spellings):
    return {spelling: token for token, spelling in enumerate(spellings)}


def read(tmp_path, **parts):
    (tmp_path / "tokenizer.json").write_text(json.dumps({"version": "1.0", **parts}))
    return JsonTokenizer.read(tmp_path / "tokenizer.json")


@pytest.fixture(scope="module")
def t5():
    """As a replica gets it."""
    return pickle.loads(pickle.dumps(open_checkpoint("google-t5/t5-small").tokenizer))


def test_the_default_model_reads_and_writes(t5):
    tokens = [piece.token for piece in t5.encode("The house is small.")]
    assert tokens == [37, 629, 19, 422, 5]
    assert t5.decode([0, *tokens, 1]) == "The house is small."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("  The   house\nis small. ", "The|house|is|small|."),
        ("a 中文 house 中文", "|a||中文|house||中文"),
        ("the ﬁrst ½ house…", "the|ﬁrst|½|½|½|house|…"),
        ("Ｔｈｅ\xa0house", "Ｔｈｅ|house"),
        ("the </s> house", "the||<|/|s|>|house"),
    ],
)
def test_spans_are_of_the_text_as_it_was_given(t5, text, expected):
    assert covered(t5, text) == expected


def test_unknown_words_in_our_own_format(tmp_path):
    tokenizer = open_checkpoint(str(write_toy_checkpoint(tmp_path))).tokenizer
    assert covered(tokenizer, "someone else one twofold two x") == "someone|else|one|twofold|two|x"


def test_saved_truncation_and_padding_are_ignored(tmp_path):
    truncation = {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 9}, "direction": "Right", "pad_to_multiple_of": None}
    padding |= {"pad_id": 0, "pad_type_id": 0, "pad_token": "<unk>"}
    model = {"type": "BPE", "vocab": numbered(LETTERS), "merges": []}
    tokenizer = read(tmp_path, model=model, truncation=truncation, padding=padding)
    assert covered(tokenizer, "abab") == "a|b|a|b"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"fuse_unk": True}, "|a|éé|b||a"),
        ({"fuse_unk": False}, "|a|é|é|b||a"),
        ({"byte_fallback": True}, "|a|é|é|é|é|b||a"),
    ],
)
def test_characters_that_bpe_lacks(tmp_path, settings, expected):
    spellings = [*LETTERS, *(f"<0x{byte:02X}>" for byte in range(256))]
    model = {"type": "BPE", "vocab": numbered(spellings), "merges": [], "unk_token": "<unk>"}
    assert (
        covered(read(tmp_path, model=model | settings, pre_tokenizer=SPACES), "aééb a") == expected
    )


def test_word_pieces_of_lowercased_text(tmp_path):
    model = {"type": "WordPiece", "vocab": numbered(["[UNK]", "walk", "##ing", "."])}
    model |= {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    tokenizer = read(
        tmp_path,
        model=model | {"max_input_chars_per_word": 100},
        normalizer={"type": "Lowercase"},
        pre_tokenizer={"type": "Whitespace"},
    )
    assert covered(tokenizer, "WALKing far Walk.") == "WALK|ing|far|Walk|."


def test_barts_vocabulary_and_merges(tmp_path):
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x144)]
    spellings = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *map(chr, printable), "Ġa", "Ġab"]
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "vocab.json").write_text(json.dumps(numbered(spellings)))
    (tmp_path / "merges.txt").write_text("#version: 0.2\nĠ a\nĠa b\n", "utf-8")
    tokenizer = Bart(Files("bart", tmp_path)).tokenizer
    text = "é ab▁<s>"
    assert covered(tokenizer, text) == "é|é|ab|▁|▁|▁|<|s|>"
    assert tokenizer.decode([piece.token for piece in tokenizer.encode(text)]) == text


def test_offsets_agree_with_the_librarys_own():
    from tolka_model.checkpoints.offsets import Offsets

    if not hasattr(tokenizers.Encoding, "offsets"):
        pytest.skip("only tokenizers 0.x has offsets to compare with")
    path = open_checkpoint("google-t5/t5-small").folder / "tokenizer.json"
    library = tokenizers.Tokenizer.from_file(str(path))
    text = "Łukasz's ﬁrst café (½ price)  costs 12,50\xa0€… 房子很小。Întâi, über №5!"
    encoding = library.encode(text, add_special_tokens=False)
    spellings = [None if token == 2 else library.id_to_token(token) for token in encoding.ids]
    found = Offsets(library).find(text, spellings)
    assert found == [
        (start, start if spelling == "▁" else end)
        for spelling, (start, end) in zip(spellings, encoding.offsets, strict=True)
    ]
