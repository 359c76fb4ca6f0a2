"""Marian, and so OPUS-MT: the paper's own architecture."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.families.bart import BartLayout
from tolka_model.checkpoints.prompts import EveryPair, Pair, by_tag
from tolka_model.checkpoints.tags import is_group, standard_tag, without_region
from tolka_model.checkpoints.tokenizers import PlainTokenizer, SentencePieceTokenizer, Side
from tolka_model.transformer.spec import Spec

TARGET_TOKEN = re.compile(r">>([\w-]+)<<")  # such as >>cmn_Hans<<


class Marian(BartLayout):
    name = "marian"

    def spec(self) -> Spec:
        shared = self.config.get("share_encoder_decoder_embeddings", True)
        target_size = self.config.get("decoder_vocab_size", self.config["vocab_size"])
        return replace(
            self.paper_spec(),
            target_vocab_size=None if shared else target_size,
            positions="halves",
            output_bias=True,
        )

    def read_tokenizer(self) -> PlainTokenizer:
        # SentencePiece only cuts the text. The ids are those of vocab.json.
        source_ids = target_ids = self.files.json("vocab.json")
        if self.tokenizer_settings.get("separate_vocabs"):
            target_ids = self.files.json("target_vocab.json")
        return SentencePieceTokenizer(
            Side(self.files.require("source.spm"), source_ids),
            Side(self.files.require("target.spm"), target_ids),
        )

    def usual_start(self, end: int) -> int:
        return int(self.generation["pad_token_id"])

    def banned_tokens(self) -> tuple[int, ...]:
        # Marian has no padding token. The conversion added one, and never trained its score.
        return (int(self.generation["pad_token_id"]),)

    def prompts(self) -> Mapping[Pair, Prompt]:
        sources = self._declared("source_lang")
        targets = self._target_prompts
        if not targets and len(declared := self._declared("target_lang")) == 1:
            targets = {declared[0]: Prompt()}
        if not sources and len(targets) == 1:  # from a group, whose members only the card lists
            listed = self.files.card().get("language", [])
            sources = _languages([listed] if isinstance(listed, str) else listed)
        ending = Prompt(suffix=(self.start_and_end()[1],))
        return EveryPair(dict.fromkeys(sources, ending), targets)

    def prompt_for_stated(self, pair: Pair) -> Prompt | None:
        targets = self._target_prompts or {pair[1]: Prompt()}
        prompt = targets.get(pair[1]) or targets.get(without_region(pair[1]))
        return replace(prompt, suffix=(self.start_and_end()[1],)) if prompt else None

    @cached_property
    def _target_prompts(self) -> Mapping[str, Prompt]:
        """Empty unless the model writes several languages, and must be told which."""
        vocabulary = self.tokenizer.vocabulary()
        tokens = self.language_tokens(TARGET_TOKEN)
        prompts = by_tag(tokens, lambda code: Prompt(prefix=(vocabulary[tokens[code]],)))
        declared = self._declared("target_lang")
        return {} if len(declared) == 1 and declared[0] not in prompts else prompts

    def _declared(self, side: str) -> list[str]:
        return _languages(self.tokenizer_settings.get(side, "").split("+"))


def _languages(codes: Iterable[str]) -> list[str]:
    return [tag for tag in map(standard_tag, codes) if tag and not is_group(tag)]
