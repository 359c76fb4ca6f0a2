import pytest
import torch

from tolka_model.engine.decoding.alignment import combine


@pytest.mark.parametrize("steps", [4, 3], ids=["ended", "cut off"])
@pytest.mark.parametrize(
    ("alignment", "source"),
    [("upper_layers", 1), ("upper_and_lower_layers", 0), ("guided_head", 2)],
)
def test_each_kind_of_alignment_reads_its_own_layers(alignment, source, steps):
    weights = torch.zeros(6, steps, 2, 3)  # [layers, steps, heads, source tokens]
    weights[:3, :, :, 0] = weights[3:, :, :, 1] = 1
    weights[5, :, 0] = torch.tensor([0.0, 0.0, 1.0])
    combined = combine(weights, 3, alignment)
    assert combined[:2].argmax(dim=1).tolist() == [source] * 2
    torch.testing.assert_close(combined.sum(dim=1), torch.ones(3))
