"""Holds an inspection against transformers, and against its own arithmetic."""

import numpy as np
import torch
import transformers
from numpy.testing import assert_allclose

TOLERANCE = 0.001


def check_against_transformers(report, checkpoint):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        checkpoint.folder, dtype=torch.float32, attn_implementation="eager"
    )
    with torch.no_grad():
        theirs = model.eval()(
            input_ids=torch.tensor([report["source_ids"]]),
            decoder_input_ids=torch.tensor([[checkpoint.start_token, *report["target_ids"][:-1]]]),
            output_attentions=True,
            output_hidden_states=True,
        )
    for name in "encoder_attention", "decoder_attention", "cross_attention":
        assert_allclose(report[name], torch.cat(theirs[f"{name}s"]), atol=TOLERANCE, rtol=0)

    logits = theirs.logits[0]
    logits[:, list(checkpoint.banned_tokens)] = -torch.inf
    ours = [[each["probability"] for each in step["candidates"]] for step in report["steps"]]
    assert_allclose(ours, logits.softmax(-1).topk(10).values, atol=TOLERANCE, rtol=0)

    for layer, states in zip(
        report["vectors"]["layers"], theirs.encoder_hidden_states[:-1], strict=True
    ):
        rows, stride = layer["attention"]["input"], report["spec"]["width"] // 32
        assert_allclose(rows["sample"], states[0, :, ::stride], atol=0.02, rtol=TOLERANCE)
        assert_allclose(rows["length"], states[0].norm(dim=1), atol=0.01, rtol=TOLERANCE)


def check_arithmetic(report):
    """The steps that the page shows lead to the weights and to the next layer's input."""
    spec, vectors, count = report["spec"], report["vectors"], len(report["source_ids"])
    scale = spec["head_width"] ** -0.5 if spec["scale_attention"] else 1
    distance = np.arange(count) - np.arange(count)[:, None] + count - 1
    bias = np.array(vectors["position_bias"])[:, distance] if vectors["position_bias"] else 0
    x = vectors["input"]
    for layer, weights in zip(vectors["layers"], report["encoder_attention"], strict=True):
        scores = np.array([head["products"] for head in layer["heads"]]) * scale + bias
        assert_allclose(torch.tensor(scores).softmax(-1), weights, atol=0.01)
        for head, own in zip(layer["heads"], weights, strict=True):
            weighted = np.array(own) @ head["values"]["sample"]
            assert_allclose(head["output"]["sample"], weighted, atol=0.02)
        for sublayer in layer["attention"], layer["feed_forward"]:
            assert sublayer["input"] == x
            added = np.add(x["sample"], sublayer["update"]["sample"])
            assert_allclose(sublayer["sum"]["sample"], added, atol=0.02, rtol=1e-5)
            x = sublayer["sum" if spec["norm_first"] else "normed"]


def check_search(report):
    steps = report["search"]
    path = [branch for step in steps for branch in step if branch["best"]]
    assert [branch["token"] for branch in path] == report["target_tokens"]
    assert path[-1]["fate"] == "ended"
    for before, step in zip([None, *steps], steps, strict=False):
        assert sum(branch["fate"] == "kept" for branch in step) <= report["beam_size"]
        for branch in step:
            parent = before[branch["parent"]] if before else {"log_probability": 0, "fate": "kept"}
            assert parent["fate"] == "kept"
            expected = parent["log_probability"] + np.log(branch["probability"])
            assert_allclose(branch["log_probability"], expected, atol=1e-6)
    ended = [each["log_probability"] for step in steps for each in step if each["fate"] == "ended"]
    listed = [each["log_probability"] for each in report["hypotheses"]]
    assert_allclose(sorted(ended), sorted(listed), atol=1e-6)
