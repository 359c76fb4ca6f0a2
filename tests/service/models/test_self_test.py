import dataclasses
import shutil
from contextlib import closing

import pytest
from huggingface_hub.constants import HF_HOME
from platformdirs import user_cache_path
from safetensors.torch import load_file, save_file

from tests.fixtures.backends import Gate
from tests.fixtures.firefox import copy_toy
from tests.fixtures.service import run_tolka
from tolka.errors import TolkaError
from tolka.models.self_test import calibrate, ordinary_sentences, self_test
from tolka.pipeline.local import LocalBackend
from tolka_model.checkpoints.cache import model_folder
from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.options import EngineOptions

PAIR = "en", "de"
LAYERS = [f"{half}.block.{index}." for half in ("encoder", "decoder") for index in range(6)]
QUICK_LAYERS = "encoder.block.3.", "decoder.block.2."


@pytest.fixture(autouse=True)
def _private_models_folder(tmp_path, monkeypatch):
    kernels = user_cache_path("tolka", ensure_exists=True) / "kernels"
    kernels.mkdir(exist_ok=True)
    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (user_cache_path("tolka", ensure_exists=True) / "kernels").symlink_to(kernels)


@pytest.fixture(scope="module")
def t5():
    return open_checkpoint("google-t5/t5-small")


@pytest.fixture(scope="module")
def t5_backend(t5):
    with engine(t5) as backend:
        yield backend


@pytest.fixture
def watched(t5_backend):
    return Gate(t5_backend)


def engine(checkpoint, precision="int8"):
    return closing(LocalBackend([checkpoint], EngineOptions("cpu", precision)))


async def verdict_of(checkpoint, precision="int8"):
    with engine(checkpoint, precision) as backend:
        return await self_test(checkpoint, PAIR, backend)


def altered(checkpoint, folder, change):
    folder = shutil.copytree(checkpoint.folder, folder / "model")
    weights = load_file(checkpoint.folder / "model.safetensors")
    save_file({n: change(n, w.clone()) for n, w in weights.items()}, folder / "model.safetensors")
    return open_checkpoint(str(folder))


class Rounding:
    """Spoils the answers to every `step`-th sentence, except in full precision."""

    precision = "int8"

    def __init__(self, backend, step, error=None):
        self.backend, self.step, self.error = backend, step, error
        self.calls = 0

    async def generate(self, request, **options):
        if request.full_precision and self.error:
            raise self.error
        self.calls += 1
        is_spoilt = not request.full_precision and self.calls % self.step == 0
        limit = 1 if is_spoilt else request.max_tokens
        request = dataclasses.replace(request, max_tokens=limit, full_precision=False)
        return await self.backend.generate(request, **options)


@pytest.mark.parametrize("target", ["de", "fr", "ro"])
async def test_t5_small_passes_with_no_run_in_float32(t5, watched, target):
    verdict = await self_test(t5, ("en", target), watched)
    assert (verdict.failure, verdict.full_precision) == (None, False)
    assert {(r.revision, r.full_precision) for r in watched.requests} == {(t5.revision, False)}
    assert verdict == await calibrate(t5, ("en", target), watched)
    assert 0 < verdict.scale.floor < 0.01 < verdict.scale.usual_doubt < 0.1


@pytest.mark.slow
async def test_t5_base_passes():
    verdict = await verdict_of(open_checkpoint("google-t5/t5-base"))
    assert (verdict.failure, verdict.full_precision) == (None, False)


@pytest.mark.slow
async def test_a_fine_tune_on_program_messages_passes(t5, tmp_path):
    catalogue = "/usr/share/locale/de/LC_MESSAGES/coreutils.mo"
    try:
        data = shutil.copy(catalogue, tmp_path)
    except FileNotFoundError:
        pytest.skip(f"There is no {catalogue}.")
    flags = "--from", "en", "--to", "de", "--model", t5.name, "--minutes", 2
    trained = run_tolka("train", data, *flags, "--output", tmp_path / "tuned")
    assert trained.returncode == 0, trained.stderr
    assert (await verdict_of(open_checkpoint(str(tmp_path / "tuned")))).failure is None


async def test_the_firefox_toy_fails(tmp_path):
    toy = open_checkpoint(str(copy_toy(tmp_path / "toy")))
    assert "a usable model scores at least" in (await verdict_of(toy)).failure


@pytest.mark.parametrize(
    "layer", [pytest.param(x, marks=() if x in QUICK_LAYERS else pytest.mark.slow) for x in LAYERS]
)
async def test_one_transposed_layer_fails(t5, tmp_path, layer):
    def transpose(name, weight):
        is_matrix = name.startswith(layer) and weight.dim() == 2 and "bias" not in name
        return weight.T.contiguous().view(weight.shape) if is_matrix else weight

    assert (await verdict_of(altered(t5, tmp_path, transpose), "float32")).failure


async def test_a_model_that_answers_in_another_language_fails(t5, t5_backend):
    confused = dataclasses.replace(t5, prompts={PAIR: t5.prompts["en", "fr"]})
    await self_test(t5, PAIR, t5_backend)  # its verdict is for another prompt
    verdict = await self_test(confused, PAIR, Rounding(t5_backend, step=100))
    assert "wrong language" in verdict.failure
    assert "as French" in verdict.failure


async def test_weights_that_int8_cannot_hold_run_in_float32(t5, tmp_path, caplog):
    def rescale(name, weight):
        """A few inputs of each feed-forward dwarf the rest. A power of two changes no product."""
        if name.startswith("encoder") and name.endswith("layer.1.layer_norm.weight"):
            weight[:8] *= 4096
        elif name.startswith("encoder") and name.endswith("wi.weight"):
            weight[:, :8] /= 4096
        return weight

    rescaled = altered(t5, tmp_path, rescale)
    verdict = await verdict_of(rescaled)
    assert (verdict.failure, verdict.full_precision) == (None, True)
    assert "runs in float32 from en to de" in caplog.text
    assert verdict.scale == (await verdict_of(t5, "float32")).scale
    assert not (await verdict_of(rescaled, "float32")).full_precision


async def test_int8_that_passes_but_is_clearly_worse_is_not_used(t5, t5_backend):
    assert (await self_test(t5, PAIR, Rounding(t5_backend, step=3))).full_precision


@pytest.mark.parametrize(("step", "fails"), [(3, False), (1, True)])
async def test_without_room_for_float32_int8_is_judged_alone(t5, t5_backend, step, fails):
    no_room = TolkaError("It does not fit.", "model_unavailable", 503)
    verdict = await self_test(t5, PAIR, Rounding(t5_backend, step, no_room))
    assert (bool(verdict.failure), verdict.full_precision) == (fails, False)
    assert (await self_test(t5, PAIR, Rounding(t5_backend, step))).full_precision


async def test_an_error_is_raised_and_not_kept(t5, t5_backend, watched):
    error = TolkaError("The engine has stopped.", "engine_failed", 500)
    with pytest.raises(TolkaError, match="stopped"):
        await self_test(t5, PAIR, Rounding(t5_backend, step=1, error=error))
    watched.open, watched.error = True, TolkaError("It does not fit.", "model_unavailable", 503)
    with pytest.raises(TolkaError, match="fit"):
        await self_test(t5, PAIR, watched)
    assert (await self_test(t5, PAIR, t5_backend)).failure is None


async def test_a_verdict_is_kept_for_its_pair_and_precision(t5, watched):
    async def runs(pair=PAIR):
        watched.requests.clear()
        await self_test(t5, pair, watched)
        return len(watched.requests) / len(ordinary_sentences("en"))

    first = await self_test(t5, PAIR, watched)
    assert await self_test(t5, PAIR, watched) == first
    assert await runs() == 0
    assert await runs(("en", "fr")) == 1
    watched.precision = "float32"
    assert await runs() == 1


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[]", b'{"scale": {"floor": "low"}}'])
async def test_a_damaged_verdict_is_made_again(t5, t5_backend, damage):
    verdict = await self_test(t5, PAIR, t5_backend)
    (path,) = model_folder(t5.revision).glob("self-test-*")
    whole = path.read_bytes()
    path.write_bytes(damage)
    assert await self_test(t5, PAIR, t5_backend) == verdict
    assert path.read_bytes() == whole


async def test_a_folder_that_cannot_be_written_only_costs_a_new_test(t5, t5_backend):
    model_folder(t5.revision).parent.write_text("not a folder")
    assert (await self_test(t5, PAIR, t5_backend)).failure is None


async def test_a_source_language_without_sentences_passes_untested(t5, watched):
    hawaiian = dataclasses.replace(t5, prompts={("haw", "en"): Prompt()})
    assert (await self_test(hawaiian, ("haw", "en"), watched)).failure is None
    assert not watched.requests
