"""T5, its gated successors (v1.1, Flan, mT5) and MADLAD-400."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.families.family import Family
from tolka_model.checkpoints.prompts import EveryPair, Pair, by_tag
from tolka_model.checkpoints.tags import english_name, standard_tag, without_region
from tolka_model.checkpoints.tokenizers import (
    JsonTokenizer,
    PlainTokenizer,
    SentencePieceTokenizer,
    Side,
)
from tolka_model.transformer.spec import Spec

TASK = re.compile(r"translation_(\w+)_to_(\w+)")
TARGET_TOKEN = re.compile(r"<2([\w-]+)>")  # MADLAD's, such as <2de>


class T5(Family):
    name = "t5"
    overflows_float16 = True
    alignment = "upper_and_lower_layers"
    renames: ClassVar = {
        r"position_bias": "block.0.layer.0.SelfAttention.relative_attention_bias",
        r"final_norm": "final_layer_norm",
        r"layers": "block",
        r"self_attention": "layer.0.SelfAttention",
        r"cross_attention": "layer.1.EncDecAttention",
        r"^(encoder.*)feed_forward": r"\1layer.1.DenseReluDense",
        r"^(decoder.*)feed_forward": r"\1layer.2.DenseReluDense",
        r"[A-Z]\w+_norm": "layer_norm",
        r"\.(?:(q)uery|(k)ey|(v)alue|(o)utput)\.": r".\1\2\3\4.",
        r"expand": "wi",
        r"gate": "wi_1",
        r"contract": "wo",
    }

    def spec(self) -> Spec:
        config = self.config
        feed_forward = config.get("feed_forward_proj", "relu")
        activation = "gelu_new" if feed_forward == "gated-gelu" else feed_forward.split("-")[-1]
        # transformers 5 saves every T5 as tied, and keeps the truth under a new name.
        scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
        return Spec(
            vocab_size=config["vocab_size"],
            encoder_layers=config["num_layers"],
            decoder_layers=config.get("num_decoder_layers", config["num_layers"]),
            width=config["d_model"],
            heads=config["num_heads"],
            head_width=config["d_kv"],
            feed_forward_width=config["d_ff"],
            activation=self.activation(config.get("dense_act_fn", activation)),
            gated=feed_forward.startswith("gated-"),
            bias=False,
            norm="rms",
            norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
            norm_first=True,
            final_norm=True,
            positions="relative",
            max_positions=config.get("n_positions", 512),
            relative_buckets=config.get("relative_attention_num_buckets", 32),
            relative_max_distance=config.get("relative_attention_max_distance", 128),
            scale_embeddings=False,
            scale_attention=False,
            scale_output=scaled and config["model_type"] != "mt5",
        )

    def stored_parts(self, name: str) -> list[tuple[str, ...]]:
        parts = super().stored_parts(name)
        if name == "decoder.output.weight" and not self.spec().scale_output:
            return [("lm_head.weight", *parts[0])]  # not tied, though it may have been saved so
        if self.spec().gated:
            return [tuple(n.replace(".wi.", ".wi_0.") for n in names) for names in parts]
        return parts

    def usual_start(self, end: int) -> int:
        return 0

    def read_tokenizer(self) -> PlainTokenizer:
        path = self.files.require("tokenizer.json", "spiece.model")
        if path.suffix == ".json":
            return JsonTokenizer.read(path)
        return SentencePieceTokenizer(Side(path))

    def prompts(self) -> Mapping[Pair, Prompt]:
        if targets := self._target_prompts:
            return EveryPair(dict.fromkeys(targets, Prompt()), targets)

        tasks = {}
        for task, settings in self.config.get("task_specific_params", {}).items():
            if match := TASK.fullmatch(task):
                source, target = map(standard_tag, match.groups())
                if source and target:
                    tasks[source, target] = self._instruct(settings.get("prefix", ""))
        return tasks

    def prompt_for_stated(self, pair: Pair) -> Prompt | None:
        if targets := self._target_prompts:
            return targets.get(pair[1]) or targets.get(without_region(pair[1]))
        source, target = (english_name(without_region(tag)) for tag in pair)
        return self._instruct(f"translate {source} to {target}: ")

    @cached_property
    def _target_prompts(self) -> Mapping[str, Prompt]:
        """MADLAD is told only the target. It reads any language that it writes."""
        tokens, (_, end) = self.language_tokens(TARGET_TOKEN), self.start_and_end()
        return by_tag(tokens, lambda code: Prompt(self.tokenizer.opening(tokens[code]), (end,)))

    def _instruct(self, instruction: str) -> Prompt:
        prefix = tuple(piece.token for piece in self.tokenizer.encode(instruction.strip()))
        return Prompt(prefix, suffix=(self.start_and_end()[1],))
