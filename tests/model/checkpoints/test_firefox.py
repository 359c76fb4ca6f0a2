"""Opening folders of Firefox's files: pairs, vocabularies, and all that must be refused."""

import gzip
import json
import random
import struct
import subprocess
import sys

import numpy as np
import pytest

from tests.fixtures.firefox import RESERVED, SMALL, TOY, copy_toy, vocabulary, write_firefox_model
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.weights import load_weights
from tolka_model.errors import ModelError

MODEL = "model.ende.intgemm.alphas.bin"


@pytest.fixture
def toy(tmp_path):
    return copy_toy(tmp_path / "toy")


def refusal(folder):
    with pytest.raises(ModelError) as caught:
        open_checkpoint(str(folder))
    return str(caught.value)


def test_it_opens_without_torch():
    program = (
        "import sys; from tolka_model.checkpoints.loader import open_checkpoint;"
        "found = open_checkpoint(sys.argv[1]);"
        "print(found.family, found.licence, *found.prompts, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, TOY], text=True)
    assert printed == "firefox mpl-2.0 ('en', 'de') False\n"


@pytest.mark.parametrize(
    ("joined", "pairs"),
    [
        ("esen", [("es", "en")]),
        ("enzh", [("en", "zh")]),
        ("enzh_hant", [("en", "zh-Hant")]),
        ("zh_hanten", [("zh-Hant", "en")]),
        ("enzh-Hans", [("en", "zh")]),
        ("enfil", [("en", "fil")]),
        ("de-fr", [("de", "fr")]),
        ("intgemm", []),
    ],
)
def test_without_metadata_the_model_file_names_the_pair(toy, joined, pairs):
    (toy / "metadata.json").unlink()
    (toy / MODEL).rename(toy / MODEL.replace("ende", joined))
    assert list(open_checkpoint(str(toy)).prompts) == pairs


def test_metadata_comes_before_the_file_name_and_a_stated_pair_before_both(toy):
    metadata = {"sourceLanguage": "zh-Hant", "targetLanguage": "en"}
    (toy / "metadata.json").write_text(json.dumps(metadata))
    assert list(open_checkpoint(str(toy)).prompts) == [("zh-Hant", "en")]
    assert list(open_checkpoint(str(toy), [("nb", "en")]).prompts) == [("nb", "en")]


def test_the_revision_follows_the_weights_and_the_vocabulary(toy, tmp_path):
    original = open_checkpoint(str(TOY)).revision
    assert open_checkpoint(str(toy)).revision == original
    (toy / "vocab.ende.spm").write_bytes(vocabulary(512))
    others = [toy, write_firefox_model(tmp_path / "seeded")]
    assert len({original, *(open_checkpoint(str(folder)).revision for folder in others)}) == 3


def test_any_text_is_read_as_text_and_control_tokens_are_never_written(tmp_path):
    checkpoint = open_checkpoint(str(write_firefox_model(tmp_path)))
    tokenizer, text = checkpoint.tokenizer, "ba 2027 €😀 __start__ </s> <unk> <0x41>"
    assert len(checkpoint.banned_tokens) == 1 + len(RESERVED)
    assert tokenizer.unknown_token in checkpoint.banned_tokens

    tokens = tokenizer.tokens(text)
    assert {checkpoint.end_token, *checkpoint.banned_tokens}.isdisjoint(tokens)
    assert tokenizer.decode(tokens) == text
    for pieces in (tokenizer.encode(text), tokenizer.decode_pieces(tokens)[1]):
        spelt = [text[start:end] for _, start, end in pieces if start < end]
        assert spelt[:7] == ["ba", "2", "0", "2", "7", "€", "😀"]
        assert "".join(spelt) == text.replace(" ", "")


def test_one_table_may_have_two_vocabularies(toy):
    (toy / "vocab.ende.spm").rename(toy / "srcvocab.ende.spm")
    assert "has no trgvocab" in refusal(toy)
    (toy / "trgvocab.ende.spm").write_bytes(vocabulary(512))
    checkpoint = open_checkpoint(str(toy))
    assert checkpoint.spec.target_vocab_size is None
    assert len(checkpoint.tokenizer.encode_target("ba")) == 1
    assert checkpoint.tokenizer.encode_target("ba") != checkpoint.tokenizer.encode("ba")


@pytest.mark.parametrize(
    "config",
    [
        {"dec-cell": "gru"},
        {"type": "s2s"},
        {"transformer-decoder-autoreg": "self-attention"},
        {"transformer-ffn-activation": "swish"},
        {"transformer-preprocess": "n"},
        {"transformer-postprocess": "da"},
        {"transformer-postprocess-emb": "nd"},
        {"transformer-tied-layers": [1, 1]},
        {"transformer-decoder-dim-ffn": 256},
        {"transformer-decoder-ffn-depth": 3},
        {"transformer-heads": 5},
        {"transformer-heads": 0},
        {"dim-emb": "wide"},
        {"dim-vocabs": [512]},
        {"enc-depth": 10**12},
        {"layer-normalization": True},
        {"right-left": True},
    ],
    ids=str,
)
def test_an_unknown_configuration_is_refused_by_name(tmp_path, config):
    assert next(iter(config)) in refusal(write_firefox_model(tmp_path, config=config))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"edit": lambda w: w.pop("decoder_l2_rnn_bf")}, "lacks the weight decoder_l2_rnn_bf"),
        ({"edit": lambda w: w.update(decoder_ff_logit_out_Wt=np.eye(8))}, "logit_out_Wt"),
        ({"config": {"enc-depth": 1}}, "has the weight encoder_l2_"),
        ({"config": {"transformer-dim-ffn": 64}}, "has the shape [64, 128]"),
    ],
)
def test_weights_must_be_those_of_the_configuration(tmp_path, given, message):
    assert message in refusal(write_firefox_model(tmp_path, **given))


@pytest.mark.parametrize("size", [504, 520])
def test_another_models_vocabulary_is_refused(tmp_path, size):
    (write_firefox_model(tmp_path, SMALL) / "vocab.ende.spm").write_bytes(vocabulary(size))
    assert "vocab.ende.spm is not the vocabulary" in refusal(tmp_path)


def test_a_file_that_is_cut_anywhere_is_refused(toy):
    whole = (toy / MODEL).read_bytes()
    for length in (0, 7, 16, *range(100, 6000, 333), len(whole) // 2, len(whole) - 1):
        (toy / MODEL).write_bytes(whole[:length])
        assert "cut short" in refusal(toy)


def test_no_length_in_the_header_is_trusted(toy):
    whole = (toy / MODEL).read_bytes()
    words = 2 + 4 * struct.unpack_from("<Q", whole, 8)[0]
    for word in (*range(10), *random.Random(0).sample(range(words), 20)):
        for value in (0, 2**31, 2**64 - 1):
            changed = whole[: 8 * word] + struct.pack("<Q", value) + whole[8 * word + 8 :]
            (toy / MODEL).write_bytes(changed)
            assert str(toy) in refusal(toy)


def test_a_multiplier_must_be_positive(toy):
    whole = (toy / MODEL).read_bytes()
    table = load_weights(open_checkpoint(str(toy)))["encoder.embedding.tokens.weight"].numpy()
    stored = (table * 127 / np.abs(table).max()).round().astype(np.int8).tobytes()
    end = whole.index(stored) + len(stored)
    (toy / MODEL).write_bytes(whole[:end] + bytes(4) + whole[end + 4 :])
    assert "Wemb is damaged" in refusal(toy)


def test_compressed_files_and_two_models_are_explained(toy):
    (second := toy / "model.deen.intgemm8.bin").write_bytes(b"")
    assert "a folder of its own" in refusal(toy)
    second.unlink()
    for name in ("vocab.ende.spm", MODEL):
        (toy / f"{name}.gz").write_bytes(gzip.compress((toy / name).read_bytes()))
        (toy / name).unlink()
        assert f"gunzip {toy}/*.gz" in refusal(toy)
