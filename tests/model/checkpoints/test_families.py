"""Every family against transformers, on a small checkpoint in its published layout."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import pytest
import torch
import transformers

from tests.fixtures import published
from tests.fixtures.published import CHINESE, ENGLISH, GERMAN
from tests.model.checkpoints.oracle import (
    engine_tokens,
    int8_agreement,
    load_oracle,
    make_request,
    oracle_tokens,
)
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.memory import weight_bytes
from tolka_model.checkpoints.weights import load_weights
from tolka_model.engine.loading import build_model

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

TEXTS = (ENGLISH[0], CHINESE[1], "Did her ﬁne dog see Ωμέγα, or 21 goats?")


@dataclass(frozen=True)
class Case:
    """How transformers is asked for the pair that we ask for by its tags."""

    write: Callable
    pair: tuple[str, str] = ("en", "de")
    before: str = ""  # the text
    settings: dict = field(default_factory=dict)  # of the tokeniser
    forced: str | None = None
    stated: bool = False
    texts: tuple[str, ...] = TEXTS


NLLB = Case(published.write_nllb, ("zh", "de"), "", {"src_lang": "zho_Hans"}, "deu_Latn")
MBART = Case(published.write_mbart, ("zh", "de"), "", {"src_lang": "zh_CN"}, "de_DE")
# No unknown characters: transformers gives them the id 2 in every T5, and here that is the end.
MADLAD = Case(published.write_madlad, before="<2de> ", texts=TEXTS[:2])
CASES = {
    "marian": Case(published.write_marian, ("zh", "en")),
    "marian with target tokens": Case(
        partial(
            published.write_marian, source="eng", target="zho", tags=["cmn", "cmn_Hans", "cmn_Hant"]
        ),
        ("en", "zh"),
        ">>cmn_Hans<< ",
    ),
    "marian with two vocabularies": Case(
        partial(published.write_marian, source="en", target="de", separate=True)
    ),
    "m2m-100": Case(
        published.write_m2m, ("zh", "de"), "", {"src_lang": "zh", "tgt_lang": "de"}, "__de__"
    ),
    "nllb": NLLB,
    "nllb from sentencepiece": replace(NLLB, write=partial(published.write_nllb, as_json=False)),
    "mbart-50": replace(MBART, write=partial(published.write_mbart, as_json=True)),
    "mbart-50 from sentencepiece": MBART,
    "bart": Case(published.write_bart, stated=True),
    "t5": Case(published.write_t5, before="translate English to German: "),
    "madlad": MADLAD,
    "madlad from sentencepiece": replace(MADLAD, write=partial(MADLAD.write, as_json=False)),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def checkpoint(case, tmp_path_factory):
    folder = case.write(tmp_path_factory.mktemp("checkpoint"))
    return open_checkpoint(str(folder), [case.pair] if case.stated else [])


@pytest.fixture(scope="module")
def their_tokenizer(case, checkpoint):
    return transformers.AutoTokenizer.from_pretrained(checkpoint.folder, **case.settings)


@pytest.fixture(scope="module")
def oracle(checkpoint):
    return load_oracle(checkpoint)


@pytest.fixture(scope="module")
def requests(case, checkpoint):
    return [
        make_request(checkpoint, case.pair, t, beams, 10) for beams in (1, 4) for t in case.texts
    ]


@pytest.fixture(scope="module")
def expected(oracle, requests):
    return [oracle_tokens(oracle, request) for request in requests]


def test_the_same_tokens_go_in(case, requests, their_tokenizer):
    forced = (their_tokenizer.convert_tokens_to_ids(case.forced),) if case.forced else ()
    for text, request in zip(case.texts, requests, strict=False):
        assert list(request.source) == their_tokenizer(case.before + text).input_ids
        assert request.forced == forced


def test_target_text_is_written_and_read_alike(checkpoint, their_tokenizer):
    theirs = their_tokenizer(text_target=GERMAN[2]).input_ids
    text_only = their_tokenizer(text_target=GERMAN[2], add_special_tokens=False).input_ids
    assert [piece.token for piece in checkpoint.tokenizer.encode_target(GERMAN[2])] == text_only
    assert checkpoint.tokenizer.decode(theirs) == GERMAN[2]


def test_the_same_logits(checkpoint, oracle, requests):
    source = torch.tensor(requests[0].source)
    target = torch.tensor([checkpoint.start_token, *range(10, 30)])
    ours = build_model(checkpoint.spec, load_weights(checkpoint))(source, target)
    theirs = oracle(input_ids=source[None], decoder_input_ids=target[None]).logits[0]
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)


def test_the_same_greedy_and_beam_tokens_come_out(checkpoint, requests, expected):
    assert engine_tokens(checkpoint, requests, "float32") == expected


def test_int8_mostly_picks_the_same_tokens(case, checkpoint, requests, expected):
    greedy = slice(len(case.texts))
    agreed = int8_agreement(checkpoint, requests[greedy], expected[greedy])
    assert sum(agreed) > 0.7 * len(agreed)  # random weights leave many near ties


def test_written_control_tokens_stay_text(checkpoint):
    text = "a </s> <pad> <s> <mask> >>cmn_Hant<< __de__ deu_Latn de_DE <2fr> <extra_id_0> b"
    control = {checkpoint.end_token, *checkpoint.banned_tokens}
    for prompt in checkpoint.prompts.values():
        control.update(prompt.forced)
    tokenizer = checkpoint.tokenizer
    for piece in tokenizer.encode(text):
        assert piece.token not in control
        assert piece.token == tokenizer.unknown_token or piece.end - piece.start < 5


def test_pieces_point_at_their_text(checkpoint):
    tokenizer, text = checkpoint.tokenizer, "Her  Ωμ dog 😀 keeps 12 goats."
    pieces = tokenizer.encode(text)
    covered = {index for piece in pieces for index in range(piece.start, piece.end)}
    assert covered == {index for index, character in enumerate(text) if character != " "}

    tokens = [piece.token for piece in tokenizer.encode_target(GERMAN[2])]
    noisy = [checkpoint.start_token, *tokens, checkpoint.spec.output_size + 5, checkpoint.end_token]
    written, pieces = tokenizer.decode_pieces(noisy)
    assert written == GERMAN[2]
    assert [piece.token for piece in pieces] == noisy
    assert "".join(written[p.start : p.end] for p in pieces) == GERMAN[2].replace(" ", "")


def test_the_memory_estimate_counts_every_matrix(checkpoint):
    weights = load_weights(checkpoint)
    matrices = [t for name, t in weights.items() if t.dim() == 2 and "position" not in name]
    assert weight_bytes(checkpoint.spec, "float32") == 4 * sum(t.numel() for t in matrices)
