import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import tokenizers
import torch

from tests.fixtures import published
from tests.fixtures.published import edit_json
from tests.fixtures.toy import write_toy_checkpoint
from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.families.native import PairEntry
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.saving import save_checkpoint
from tolka_model.checkpoints.weights import TABLES, load_weights
from tolka_model.engine.loading import build_model
from tolka_model.errors import ModelError

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


@pytest.fixture
def toy(tmp_path):
    return write_toy_checkpoint(tmp_path / "toy")


@pytest.fixture
def marian(tmp_path):
    return published.write_marian(tmp_path / "marian")


def load(folder, pairs=()):
    return load_weights(open_checkpoint(str(folder), pairs))


def edit_weights(folder, change):
    path = folder / "model.safetensors"
    weights = safetensors.torch.load(path.read_bytes())
    change(weights)
    safetensors.torch.save_file(weights, path)


def edit_pickle(folder, change):
    weights = torch.load(folder / "pytorch_model.bin")
    change(weights)
    torch.save(weights, folder / "pytorch_model.bin")


def test_opening_and_routing_need_no_torch(toy):
    code = f"""
import sys
from tolka.models.offered import Offered
from tolka_model.checkpoints import loader, memory
Offered([loader.open_checkpoint({str(toy)!r})]).router.route("one", "en", "de")
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_checkpoint_pickles(marian):
    checkpoint = open_checkpoint(str(marian))
    copy = pickle.loads(pickle.dumps(checkpoint))
    assert copy.tokenizer.encode("The house") == checkpoint.tokenizer.encode("The house")
    assert copy.prompts == checkpoint.prompts


def test_the_revision_follows_the_content_and_not_the_place(toy, tmp_path):
    revision = open_checkpoint(str(toy)).revision
    assert open_checkpoint(str(shutil.copytree(toy, tmp_path / "copy"))).revision == revision
    edit_weights(toy, lambda weights: weights["decoder.output.weight"][3, 3].add_(1))
    assert open_checkpoint(str(toy)).revision != revision


def test_our_format_keeps_weights_ties_and_prompts(toy, tmp_path):
    checkpoint = open_checkpoint(str(toy))
    model = build_model(checkpoint.spec, load_weights(checkpoint))
    model.decoder.output.weight = model.decoder.embedding.tokens.weight
    tokenizer = tokenizers.Tokenizer.from_file(str(toy / "tokenizer.json"))
    tokenizer.enable_truncation(2)
    entry = PairEntry(source="EN", target="deu", prefix=["<s>"], forced=["<unk>"])
    saved = open_checkpoint(str(save_checkpoint(tmp_path / "tied", model, tokenizer, [entry])))

    weights = load_weights(saved)
    torch.testing.assert_close(weights, dict(model.state_dict()), atol=0, rtol=0)
    assert weights[TABLES[2]] is weights[TABLES[1]] is not weights[TABLES[0]]
    assert saved.prompts == {("en", "de"): Prompt(prefix=(0,), suffix=(1,), forced=(2,))}
    assert len(saved.tokenizer.encode("one two three four")) == 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"spec": {"widht": 32}}, "spec.widht"),
        ({"spec": {"positions": "rotary"}}, "spec.positions"),
        ({"spec": {"heads": 0}}, "heads is 0"),
        ({"spec": {"vocab_size": 5}}, "vocab_size of 5"),
        ({"end_token": "[SEP]"}, r"no token \[SEP\]"),
        ({"pairs": [{"source": "en", "target": "German"}]}, "German is no language code"),
    ],
)
def test_a_mistake_in_our_format_is_named(toy, changes, message):
    edit_json(toy / "tolka.json", **changes)
    with pytest.raises(ModelError, match=message):
        open_checkpoint(str(toy))


def test_a_missing_weight_is_named_as_the_file_would_name_it(marian):
    edit_pickle(marian, lambda weights: weights.pop("model.decoder.layers.1.self_attn.k_proj.bias"))
    with pytest.raises(
        ModelError, match=r"lacks the weight decoder.layers.1.self_attn.k_proj.bias"
    ):
        load(marian)


def test_a_misshapen_weight_is_named(toy):
    name = "encoder.layers.0.feed_forward.expand.weight"
    edit_weights(toy, lambda weights: weights.update({name: torch.zeros(3, 4)}))
    with pytest.raises(ModelError, match=rf"{name} has the shape \[3, 4\].* \[64, 32\]"):
        load(toy)


def test_layers_that_the_configuration_leaves_out_are_not_dropped_silently(marian):
    edit_json(marian / "config.json", decoder_layers=2)
    with pytest.raises(ModelError, match=r"has the weight decoder\.layers\.2\."):
        load(marian)


def test_an_untied_head_is_never_replaced_by_the_embedding(tmp_path):
    folder = published.write_madlad(tmp_path)
    edit_weights(folder, lambda weights: weights.pop("lm_head.weight"))
    with pytest.raises(ModelError, match=r"lacks the weight lm_head\.weight"):
        load(folder)


def test_marian_may_lack_its_output_bias_but_not_change_its_positions(marian):
    edit_pickle(marian, lambda weights: weights.pop("final_logits_bias"))
    assert not load(marian)["decoder.output.bias"].any()
    edit_pickle(marian, lambda weights: weights["model.encoder.embed_positions.weight"].add_(1))
    with pytest.raises(ModelError, match=r"encoder\.embed_positions\.weight"):
        load(marian)


def test_sharded_pickles_in_half_precision(marian):
    whole = load(marian)
    stored = torch.load(marian / "pytorch_model.bin")
    (marian / "pytorch_model.bin").unlink()
    shards = {name: f"pytorch_model-{index % 2}.bin" for index, name in enumerate(stored)}
    for shard in set(shards.values()):
        torch.save({n: t.half() for n, t in stored.items() if shards[n] == shard}, marian / shard)
    (marian / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shards}))

    sharded = load(marian)
    torch.testing.assert_close(sharded, {name: tensor.half() for name, tensor in whole.items()})
    assert sharded[TABLES[0]] is sharded[TABLES[1]] is sharded[TABLES[2]]


def test_a_pickle_never_runs_code(marian, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    edit_pickle(marian, lambda weights: weights.update(extra=Payload()))
    with pytest.raises(ModelError, match="Code is never run"):
        load(marian)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_any_damaged_file_gives_one_line_that_names_it(toy, marian, content):
    for path in (*toy.iterdir(), *marian.glob("*.[bs][ip][nm]"), marian / "config.json"):
        original = path.read_bytes()
        path.write_bytes(content)
        with pytest.raises(ModelError, match=path.name) as raised:
            load(path.parent)
        assert "\n" not in str(raised.value)
        path.write_bytes(original)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "llama"}, "unknown architecture llama. Known: marian, .*t5"),
        ({"d_model": None}, "lacks 'd_model'"),
        ({"activation_function": "mish"}, "activation mish. Known: relu"),
        ({"decoder_ffn_dim": 7}, "encoder_ffn_dim and decoder_ffn_dim"),
    ],
)
def test_a_configuration_that_cannot_run_is_explained(marian, changes, message):
    edit_json(marian / "config.json", **changes)
    with pytest.raises(ModelError, match=message):
        open_checkpoint(str(marian))


def test_what_is_no_checkpoint(tmp_path, toy):
    for name, message in [
        (tmp_path, "has no .*config.json"),
        (tmp_path / "nowhere", "no such folder"),
        (toy / "tolka.json", "Give the folder"),
        ("not a name!", "neither a folder nor a hub name"),
    ]:
        with pytest.raises(ModelError, match=message):
            open_checkpoint(str(name))


@pytest.mark.parametrize(
    ("source", "target", "tags", "card", "pairs"),
    [
        ("eng", "zho", ["cmn", "cmn_Hans", "cmn_Hant", "yue"], "", "en:zh en:zh-Hant en:yue"),
        ("en", "ROMANCE", ["fr", "pt", "pt_BR"], "", "en:fr en:pt en:pt-BR"),
        ("de+nl", "en", [], "", "de:en nl:en"),
        ("gmq", "eng", [], "---\nlanguage:\n- da\n- no\n- gmq\n- en\n---\n", "da:en nb:en"),
        ("ROMANCE", "en", [], "", ""),
    ],
)
def test_marian_names_its_languages(tmp_path, source, target, tags, card, pairs):
    folder = published.write_marian(tmp_path, source, target, tags)
    (folder / "README.md").write_text(card)
    assert {":".join(pair) for pair in open_checkpoint(str(folder)).prompts} == set(pairs.split())


def test_stated_pairs(marian, tmp_path):
    assert list(open_checkpoint(str(marian), [("fr", "it")]).prompts) == [("fr", "it")]
    with pytest.raises(ModelError, match="cannot be told which language"):
        open_checkpoint(str(marian), [("fr", "it"), ("fr", "es")])

    madlad = str(published.write_madlad(tmp_path / "madlad"))
    assert list(open_checkpoint(madlad, [("sw", "de")]).prompts) == [("sw", "de")]
    with pytest.raises(ModelError, match="no tokens for en to ja"):
        open_checkpoint(madlad, [("en", "ja")])


def test_mbart_with_a_preset_target_serves_only_that(tmp_path):
    folder = published.write_mbart(tmp_path)
    prompts = open_checkpoint(str(folder)).prompts
    assert len(prompts) == len(list(prompts)) == 52 * 51
    edit_json(folder / "generation_config.json", forced_bos_token_id=prompts["de", "en"].forced[0])
    assert {target for _, target in open_checkpoint(str(folder)).prompts} == {"en"}

    edit_json(folder / "tokenizer_config.json", tokenizer_class="MBartTokenizer")
    with pytest.raises(ModelError, match="mBART-25"):
        open_checkpoint(str(folder))
