"""The worker's task, on a small checkpoint of every family."""

import gzip
import json
import pickle

import pytest
import transformers

from tests.fixtures.firefox import TOY
from tests.fixtures.published import ENGLISH
from tests.fixtures.toy import write_toy_checkpoint
from tests.model.checkpoints.oracle import engine_tokens, make_request
from tests.model.checkpoints.test_families import CASES
from tests.service.gateway.inspection.oracle import (
    check_against_transformers,
    check_arithmetic,
    check_search,
)
from tolka.errors import TolkaError
from tolka.gateway.inspection import worker
from tolka_model.checkpoints.loader import open_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def inspect(checkpoint, pair, text, beams, max_tokens=10):
    """The report, once it has shown the engine's own translation."""
    request = make_request(checkpoint, pair, text, beams, max_tokens)
    sent = pickle.loads(pickle.dumps(worker.for_worker(checkpoint, pair)))
    report = json.loads(gzip.decompress(worker.inspect(sent, pair, request, True).gzipped_json))
    [expected] = engine_tokens(checkpoint, [request], "float32")
    assert report["target_ids"] == [*expected, *[checkpoint.end_token] * (not report["truncated"])]
    assert report["translation"] == checkpoint.tokenizer.decode(expected)
    assert sum(step["forced"] for step in report["steps"]) == len(request.forced)
    check_arithmetic(report)
    check_search(report)
    return report


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_family_agrees_with_transformers(case, tmp_path):
    checkpoint = open_checkpoint(str(case.write(tmp_path)), [case.pair] if case.stated else [])
    for beams in 1, 4:
        report = inspect(checkpoint, case.pair, ENGLISH[0], beams)
        check_against_transformers(report, checkpoint)
    theirs = transformers.AutoTokenizer.from_pretrained(checkpoint.folder, **case.settings)
    assert report["source_tokens"][:-1][-5:] == theirs.tokenize(ENGLISH[0])[-5:]


@pytest.mark.parametrize("beams", [1, 4])
def test_a_firefox_model_has_no_decoder_self_attention(beams):
    report = inspect(open_checkpoint(str(TOY)), ("en", "de"), "The dogs feed the dog.", beams, 30)
    assert report["translation"] == "Die Hunde füttern den Hund."
    assert report["decoder_attention"] is None
    assert len(report["cross_attention"][0][0]) == len(report["target_tokens"])


def test_the_papers_model_with_more_beams_than_it_has_good_tokens(tmp_path):
    checkpoint = open_checkpoint(str(write_toy_checkpoint(tmp_path)))
    report = inspect(checkpoint, ("en", "de"), "one two", 8)
    assert report["source_tokens"] == ["▁one", "▁two", "</s>"]
    assert report["vectors"]["positions"]["sample"][0][:4] == [0, 1, 0, 1]  # sin 0, cos 0


def test_weights_that_have_changed_are_not_shown_as_the_served_ones(tmp_path):
    checkpoint = open_checkpoint(str(write_toy_checkpoint(tmp_path / "a", seed=5)))
    other = write_toy_checkpoint(tmp_path / "b", seed=6)
    (other / "model.safetensors").replace(checkpoint.folder / "model.safetensors")
    with pytest.raises(TolkaError, match="have changed") as raised:
        inspect(checkpoint, ("en", "de"), "one", 1)
    assert raised.value.code == "model_unavailable"
