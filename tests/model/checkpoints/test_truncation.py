"""`tolka models` on weights that were cut short."""

import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import safetensors.torch
import torch

from tests.fixtures.hub import local_hub
from tests.fixtures.toy import write_toy_checkpoint
from tolka.cli.models import models
from tolka.models.catalogue import T5_SMALL
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.weights import load_weights
from tolka_model.errors import ModelError

FORMATS = {
    "safetensors": ("model.safetensors", safetensors.torch.save_file),
    "zip": ("pytorch_model.bin", torch.save),
    "legacy": ("pytorch_model.bin", partial(torch.save, _use_new_zipfile_serialization=False)),
}


def write(folder, form, shards=1, dtype=torch.float32):
    """A model in this format. Returns its last weights file."""
    original = write_toy_checkpoint(folder) / "model.safetensors"
    weights = {n: t.to(dtype) for n, t in safetensors.torch.load(original.read_bytes()).items()}
    original.unlink()
    name, save = FORMATS[form]
    files = [name] if shards == 1 else [f"{n}-{name}" for n in range(shards)]
    places = {weight: files[n % shards] for n, weight in enumerate(weights)}
    for file in files:
        save({n: t for n, t in weights.items() if places[n] == file}, folder / file)
    if shards > 1:
        (folder / f"{name}.index.json").write_text(json.dumps({"weight_map": places}))
    return folder / files[-1]


@pytest.mark.parametrize(("shards", "dtype"), [(1, torch.float32), (2, torch.float16)])
@pytest.mark.parametrize("form", FORMATS)
def test_a_file_cut_anywhere_is_not_called_ready(tmp_path, capsys, form, shards, dtype):
    path = write(tmp_path, form, shards, dtype)
    models(model=[str(tmp_path)])
    assert "Ready" in capsys.readouterr().out
    whole = path.read_bytes()
    for size in (len(whole) - 1, len(whole) // 2, 300, 1, 0):
        path.write_bytes(whole[:size])
        with pytest.raises(ModelError, match=f"{path.name}: it is cut short"):
            models(model=[str(tmp_path)])
        assert "Ready" not in capsys.readouterr().out


def test_a_cached_file_is_marked_and_the_advice_repairs_it(monkeypatch, tmp_path, capsys):
    with local_hub(monkeypatch, tmp_path / "cache") as hub:
        hub.publish(T5_SMALL.name, write_toy_checkpoint(tmp_path / "toy"))
        cached = (open_checkpoint(T5_SMALL.name).folder / "model.safetensors").resolve()
        cached.chmod(0o644)
        cached.write_bytes(cached.read_bytes()[:-1])
        models()
        assert f"{T5_SMALL.name} (damaged)" in capsys.readouterr().out
        with pytest.raises(ModelError) as refusal:
            models(download=True)
        Path(re.search(r"Delete (\S+)", str(refusal.value))[1]).unlink()
        assert load_weights(open_checkpoint(T5_SMALL.name))
        models()
        assert f"{T5_SMALL.name} *" in capsys.readouterr().out


@pytest.mark.parametrize("form", FORMATS)
def test_the_check_needs_no_torch(tmp_path, form):
    write(tmp_path, form)
    code = (
        "import sys; from tolka.cli.models import models; models(model=sys.argv[1:]); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, str(tmp_path)], check=True)


def test_the_check_runs_no_code_from_a_pickle(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    FORMATS["legacy"][1]({"extra": Payload()}, write(tmp_path, "legacy"))
    with pytest.raises(ModelError, match="Code is never run"):
        load_weights(open_checkpoint(str(tmp_path)))
    assert not (tmp_path / "ran").exists()
