"""What each family of checkpoints must tell us, to run on the one Transformer."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

from tolka_model.checkpoints.checkpoint import Alignment, Prompt
from tolka_model.checkpoints.files import Files
from tolka_model.checkpoints.prompts import EveryPair, Pair
from tolka_model.checkpoints.tags import without_region
from tolka_model.checkpoints.tokenizers import PlainTokenizer
from tolka_model.checkpoints.truncation import check_whole
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Activation, Spec

ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}
# Our names for the weights that may be tied, each to the one before it (section 3.4).
TABLES = (
    "encoder.embedding.tokens.weight",
    "decoder.embedding.tokens.weight",
    "decoder.output.weight",
)


class Family(ABC):
    name: ClassVar[str]
    settings_file: ClassVar[str] = "config.json"
    usual_licence: ClassVar[str | None] = None  # for a copy that has no model card
    overflows_float16: ClassVar[bool] = False
    alignment: ClassVar[Alignment] = "upper_layers"
    early_stopping: ClassVar[bool] = True
    # Regular expressions that turn our name for a weight into theirs, applied in order.
    renames: ClassVar[Mapping[str, str]] = {}

    def __init__(self, files: Files) -> None:
        self.files = files
        self.config = files.json(self.settings_file)

    @abstractmethod
    def spec(self) -> Spec: ...

    @abstractmethod
    def read_tokenizer(self) -> PlainTokenizer: ...

    @abstractmethod
    def prompts(self) -> Mapping[Pair, Prompt]:
        """For the pairs that the checkpoint's own files name."""

    def prompt_for_stated(self, pair: Pair) -> Prompt | None:
        """For a pair that they do not name. None if the model has no way to be asked for it."""
        return None

    def stated_prompts(self, pairs: Sequence[Pair]) -> Mapping[Pair, Prompt]:
        """A target stands for its regional variants too: `pt` brings `pt-BR`, if there is one."""
        own, prompts = self.prompts(), dict[Pair, Prompt]()
        written = list(own.targets) if isinstance(own, EveryPair) else [t for _, t in own]

        def prompt_for(source: str, target: str) -> Prompt | None:
            nearest = product((target, without_region(target)), (source, without_region(source)))
            known = next((own[s, t] for t, s in nearest if (s, t) in own), None)
            return known or self.prompt_for_stated((source, target))

        for source, target in pairs:
            tags = [target, *(tag for tag in written if without_region(tag) == target)]
            found = {(source, tag): prompt for tag in tags if (prompt := prompt_for(source, tag))}
            if not found:
                raise ModelError(f"{self.files.name} has no tokens for {source} to {target}.")
            prompts |= found
        for source in {source for source, _ in prompts}:
            asked = {without_region(t): p for (s, t), p in prompts.items() if s == source}
            if len(set(asked.values())) < len(asked):
                raise ModelError(
                    f"{self.files.name} cannot be told which language to write. "
                    f"State one target for {source}, not {', '.join(asked)}."
                )
        return prompts

    @cached_property
    def tokenizer(self) -> PlainTokenizer:
        return self.read_tokenizer()

    @cached_property
    def generation(self) -> Mapping[str, Any]:
        """Older checkpoints keep these settings in config.json, newer ones beside it."""
        return self.config | self.files.json("generation_config.json", optional=True)

    @cached_property
    def tokenizer_settings(self) -> Mapping[str, Any]:
        return self.files.json("tokenizer_config.json", optional=True)

    def language_tokens(self, pattern: re.Pattern[str]) -> dict[str, str]:
        """The tokens that match, by the code in the pattern's group. They are never text."""
        found = {m[1]: m[0] for m in map(pattern.fullmatch, self.tokenizer.vocabulary()) if m}
        self.tokenizer.reserve(found.values())
        return found

    def start_and_end(self) -> tuple[int, int]:
        end = self.generation["eos_token_id"]
        end = end[0] if isinstance(end, list) else end
        return int(self.generation.get("decoder_start_token_id", self.usual_start(end))), int(end)

    def usual_start(self, end: int) -> int:
        return end

    def banned_tokens(self) -> tuple[int, ...]:
        return ()

    def revision(self) -> str:
        """Raises unless the weights are whole. In a download, it is what fetches them."""
        for path in self.files.weights():
            check_whole(path)
        return self.files.revision(self.settings_file)

    def activation(self, name: str) -> Activation:
        if name not in ACTIVATIONS:
            known = ", ".join(ACTIVATIONS)
            raise ModelError(f"{self.files.name} uses the activation {name}. Known: {known}.")
        return ACTIVATIONS[name]

    def stored_parts(self, name: str) -> list[tuple[str, ...]]:
        """The tensors that, stacked, make our weight `name`: for each, the names it may have."""
        fused = re.search(r"(query_)?key_value", name)
        parts = [name.replace(fused[0], p) for p in fused[0].split("_")] if fused else [name]
        return [self._stored_names(part) for part in parts]

    def _stored_names(self, name: str) -> tuple[str, ...]:
        # A tied table is stored once, under any one of its names.
        encoder, decoder = "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"
        shared = ("shared.weight", encoder, decoder) if not self.spec().target_vocab_size else ()
        tied = self.config.get("tie_word_embeddings", True)
        head = ("lm_head.weight",)
        if name == "encoder.embedding.tokens.weight":
            return (encoder, *shared, *(head if tied and shared else ()))
        if name == "decoder.embedding.tokens.weight":
            return (decoder, *shared, *(head if tied else ()))
        if name == "decoder.output.weight":
            # Some opus-mt-tc-big files also hold a head that was never trained.
            return (decoder, *shared, *head) if tied else head
        for pattern, replacement in self.renames.items():
            name = re.sub(pattern, replacement, name)
        return (name,)
