"""The lines of the model's code that /inside shows. They are read, since importing needs torch."""

import ast
from importlib.resources import files

SHOWN = {
    "transformer/layers.py": ["Embedding", "AddAndNorm", "FeedForward", "OutputLayer"],
    "transformer/positions.py": ["sinusoids", "LearnedPositions", "RelativePositionBias"],
    "transformer/attention.py": ["SelfAttention", "ScaledDotProductAttention", "CrossAttention"],
    "transformer/recurrence.py": ["Cell"],
    "transformer/view.py": ["make_view"],
    "transformer/model.py": ["EncoderLayer", "DecoderLayer"],
    "engine/decoding/search.py": ["choose"],
}


def excerpts() -> dict[str, dict[str, str | int]]:
    """The `file`, `line` and `code` of each class or function, by its name."""
    found: dict[str, dict[str, str | int]] = {}
    for path, names in SHOWN.items():
        text = (files("tolka_model") / path).read_text("utf-8")
        nodes = {getattr(node, "name", None): node for node in ast.parse(text).body}
        for name in names:
            node = nodes[name]
            code = "\n".join(text.splitlines()[node.lineno - 1 : node.end_lineno])
            found[name] = {"file": f"tolka_model/{path}", "line": node.lineno, "code": code}
    return found
