"""The Triton modules' own launches, compiled for a GPU that is not there, and never run."""

import re
import subprocess
from collections import defaultdict
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import torch

from tests.fixtures import gpu
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.kernels.swap import swap_modules

triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402

from tolka_model.engine.cuda.graphs import GraphStepper  # noqa: E402
from tolka_model.kernels.cuda import modules, search, trial  # noqa: E402

pytestmark = pytest.mark.usefixtures("float32_products")

MODEL_KERNELS = (
    *(modules.attend_step, modules.attend_sentences, modules.add_and_norm),
    *(modules.best_of_chunk, modules.best_of_row),
)
SEARCH_KERNELS = (search.advance, search.gather_inputs)
REAL_HEADS = replace(gpu.T5, heads=12, head_width=64, vocab_size=32128, relative_max_distance=128)

FIREFOX = replace(gpu.RECURRENT, width=384, heads=8, head_width=48, vocab_size=32000)


@pytest.fixture
def compile_for(monkeypatch, tmp_path):
    """Gives the set that collects every kernel compiled for this architecture."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(trial, "_compare", lambda *_: None)
    monkeypatch.setattr(torch.Tensor, "new_empty", torch.Tensor.new_zeros)  # nothing fills them

    def start(architecture):
        driver = SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", architecture, 32),
        )
        monkeypatch.setattr(triton.runtime.driver, "_active", driver)
        compiled = set()

        def only_compile(run, *arguments, **keywords):
            compiled.add(run(*arguments, **{**keywords, "warmup": True}))

        for kernel in (*MODEL_KERNELS, *SEARCH_KERNELS, modules.step_cell):
            monkeypatch.setattr(kernel, "device_caches", defaultdict(kernel.create_binder))
            monkeypatch.setattr(kernel, "run", partial(only_compile, kernel.run))
        return compiled

    return start


def spilled_bytes(kernel, folder):
    (cubin := folder / "kernel.cubin").write_bytes(kernel.asm["cubin"])
    command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", cubin]
    return int(re.search(r"STACK:(\d+)", subprocess.check_output(command, text=True))[1])


@pytest.mark.parametrize(
    ("architecture", "dtype"),
    [
        (90, torch.bfloat16),
        pytest.param(90, torch.float32, marks=pytest.mark.slow),
        pytest.param(80, torch.bfloat16, marks=pytest.mark.slow),
        pytest.param(75, torch.float16, marks=pytest.mark.slow),
    ],
    ids=str,
)
@pytest.mark.parametrize("spec", [REAL_HEADS, FIREFOX], ids=["t5", "firefox"])
def test_all_that_serving_launches_is_compiled_once(
    compile_for, architecture, dtype, spec, tmp_path
):
    compiled, model = compile_for(architecture), gpu.seeded_model(spec).to(dtype)
    trial.try_kernels(model.encoder)
    trial.try_kernels(model.decoder)
    at_start = set(compiled)
    kernels = (*MODEL_KERNELS, *[modules.step_cell] * spec.recurrent_decoder)
    assert {kernel.name for kernel in at_start} == {k.fn.__name__ for k in kernels}

    swap_modules(model, modules.triton_module_for)
    cache = [torch.zeros(16, 2 * spec.attention_width, dtype=dtype) for _ in range(2)]
    for rows in (1, 3, 16):
        model.encoder(torch.zeros(rows, dtype=torch.int64), [rows])
        states = torch.zeros(rows, spec.width, dtype=dtype)
        model.decoder.output.best(states, rows, torch.zeros(rows, rows - 1, dtype=torch.int32))
    assert compiled == at_start
    table = BeamTable(modules.FEW_QUERIES + 1, 1, gpu.bare_checkpoint(spec))
    GraphStepper(model.decoder, cache, table, lambda work: work())
    assert sorted(kernel.name for kernel in compiled - at_start) == ["advance", "gather_inputs"]

    for kernel in compiled:
        assert f".target sm_{architecture}" in kernel.asm["ptx"]
        assert spilled_bytes(kernel, tmp_path) == 0, kernel.name
        if kernel.name.startswith("attend"):
            assert "ld.global.v4.b32" in kernel.asm["ptx"]  # 16 bytes of a key at a time
