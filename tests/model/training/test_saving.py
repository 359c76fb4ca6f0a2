"""A fine-tuned model of any family is saved in its base's layout."""

import pytest
import torch

from tests.fixtures import published
from tests.fixtures.toy import write_toy_checkpoint
from tests.model.checkpoints.oracle import load_oracle
from tests.model.checkpoints.test_families import CASES
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.saving import save_fine_tuned
from tolka_model.checkpoints.weights import load_weights
from tolka_model.errors import ModelError
from tolka_model.training.batches import Example
from tolka_model.training.loop import Trainer
from tolka_model.training.models import freeze_token_tables, pretrained_model, trained_weights
from tolka_model.training.recipe import FINE_TUNING

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

SOURCE, TARGET = (5, 6, 7, 8), (9, 10, 11)


@pytest.mark.parametrize("name", [*CASES, "tolka"])
def test_it_opens_with_its_new_weights_and_its_bases_languages_and_licence(name, tmp_path):
    case, folder = CASES.get(name), tmp_path / "base"
    folder.mkdir()
    (case.write if case else write_toy_checkpoint)(folder)
    (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    (folder / "LICENSE").write_text("Terms.")
    stated = [case.pair] if case and case.stated else []
    base = open_checkpoint(str(folder), stated)
    model = pretrained_model(base)
    freeze_token_tables(model)
    batch = [Example(SOURCE, TARGET)]
    Trainer(model, batch, batch, FINE_TUNING, tmp_path).step(batch)

    saved = save_fine_tuned(tmp_path / "tuned", base, trained_weights(model), stated)
    tuned = open_checkpoint(str(saved))
    torch.testing.assert_close(load_weights(tuned), dict(model.state_dict()), rtol=0, atol=0)
    changed = "decoder.layers.0.cross_attention.key_value.weight"
    assert not torch.equal(load_weights(tuned)[changed], load_weights(base)[changed])
    assert (tuned.family, tuned.prompts) == (base.family, base.prompts)
    assert tuned.non_commercial and (saved / "LICENSE").read_text() == "Terms."
    assert len({path.stat().st_mode for path in saved.iterdir()}) == 1
    if case:
        logits = load_oracle(tuned)(
            torch.tensor([SOURCE]), decoder_input_ids=torch.tensor([TARGET])
        )
        ours = model.eval()(torch.tensor(SOURCE), torch.tensor(TARGET))
        torch.testing.assert_close(logits.logits[0], ours, rtol=1e-3, atol=1e-3)


def test_stated_pairs_pass_to_the_next_generation_and_a_later_format_is_refused(tmp_path):
    base = open_checkpoint(str(published.write_t5(tmp_path / "base")), [("en", "nl")])
    child = open_checkpoint(str(save_fine_tuned(tmp_path / "child", base, {}, [("en", "nl")])))
    folder = save_fine_tuned(tmp_path / "grandchild", child, {})
    assert open_checkpoint(str(folder)).prompts == base.prompts
    published.edit_json(folder / "tolka-origin.json", version=2)
    with pytest.raises(ModelError, match="version 2"):
        open_checkpoint(str(folder))
