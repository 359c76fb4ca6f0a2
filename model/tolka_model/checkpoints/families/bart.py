"""BART, and what Marian, M2M-100, NLLB and mBART share with it: settings and weights' names."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import tokenizers

from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.families.family import Family
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tokenizers import JsonTokenizer, PlainTokenizer
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec


class BartLayout(Family):
    renames: ClassVar = {
        r"decoder.output.bias": "final_logits_bias",
        r"embedding.positions": "embed_positions",
        r"embedding.norm": "layernorm_embedding",
        r"final_norm": "layer_norm",
        r"feed_forward_norm": "final_layer_norm",
        r"attention_norm": "attention_layer_norm",
        r"self_attention": "self_attn",
        r"cross_attention": "encoder_attn",
        r"\.(?:(q)uery|(k)ey|(v)alue|(out)put)\.": r".\1\2\3\4_proj.",
        r"feed_forward.expand": "fc1",
        r"feed_forward.contract": "fc2",
    }

    def paper_spec(self) -> Spec:
        """The paper's architecture at this checkpoint's size."""
        config = self.config
        for setting in ("attention_heads", "ffn_dim"):
            if config[f"encoder_{setting}"] != config[f"decoder_{setting}"]:
                raise ModelError(
                    f"{self.files.name}: encoder_{setting} and decoder_{setting} must be equal."
                )
        return Spec(
            vocab_size=config["vocab_size"],
            encoder_layers=config["encoder_layers"],
            decoder_layers=config["decoder_layers"],
            width=config["d_model"],
            heads=config["encoder_attention_heads"],
            head_width=config["d_model"] // config["encoder_attention_heads"],
            feed_forward_width=config["encoder_ffn_dim"],
            activation=self.activation(config["activation_function"]),
            max_positions=config["max_position_embeddings"],
            scale_embeddings=config.get("scale_embedding", False),
        )

    def bart_spec(self) -> Spec:
        return replace(
            self.paper_spec(),
            positions="learned",
            position_offset=2,
            embedding_norm=True,
            output_bias=True,
        )


class Bart(BartLayout):
    """It names no languages. One that was fine-tuned to translate has its pair stated."""

    name = "bart"

    def spec(self) -> Spec:
        return self.bart_spec()

    def read_tokenizer(self) -> PlainTokenizer:
        path = self.files.require("tokenizer.json", "merges.txt")
        if path.suffix == ".json":
            return JsonTokenizer.read(path)
        vocabulary = self.files.json("vocab.json")
        lines = path.read_text("utf-8").splitlines()
        rules = (line.split(" ") for line in lines if line and not line.startswith("#version"))
        merges = [(left, right) for left, right in rules]
        # As a tokenizer.json, because the library's classes differ between its versions.
        byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
        model = {"type": "BPE", "vocab": vocabulary, "merges": merges}
        parts = {"model": model, "pre_tokenizer": byte_level, "decoder": byte_level}
        try:
            inner = tokenizers.Tokenizer.from_str(json.dumps({"version": "1.0", **parts}))
            inner.add_special_tokens(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
            return JsonTokenizer(inner)
        except Exception as error:  # the library raises nothing narrower
            raise ModelError(f"Cannot read {path}: {error}") from error

    def prompts(self) -> Mapping[Pair, Prompt]:
        return {}

    def prompt_for_stated(self, pair: Pair) -> Prompt:
        forced = self.generation.get("forced_bos_token_id")
        return Prompt(
            prefix=(self.generation.get("bos_token_id", 0),),
            suffix=(self.start_and_end()[1],),
            forced=() if forced is None else (forced,),
        )
