"""Our own folder format: tolka.json, model.safetensors and tokenizer.json."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.families.family import TABLES, Family
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import standard_tag
from tolka_model.checkpoints.tokenizers import JsonTokenizer, PlainTokenizer
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec

FORMAT_VERSION: Literal[1] = 1


class PairEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str
    target: str
    prefix: list[str] = []  # tokens before the source text
    forced: list[str] = []  # tokens that begin the output


class Manifest(BaseModel):
    """tolka.json"""

    model_config = ConfigDict(extra="forbid")

    version: Literal[1]
    spec: Spec
    start_token: str = "<s>"
    end_token: str = "</s>"  # it ends the source too
    unknown_token: str | None = "<unk>"
    pairs: list[PairEntry] = []


class Native(Family):
    name = "tolka"
    settings_file = "tolka.json"

    @cached_property
    def manifest(self) -> Manifest:
        where = f"{self.files.name}: {self.settings_file}"
        if (version := self.config.get("version")) != FORMAT_VERSION:
            raise ModelError(f"{where} has version {version}. This Tolka reads {FORMAT_VERSION}.")
        text = self.files.require(self.settings_file).read_text("utf-8-sig")
        try:
            return Manifest.model_validate_json(text)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ModelError(f"{where} is wrong. {'; '.join(faults)}") from None

    def spec(self) -> Spec:
        return self.manifest.spec

    def read_tokenizer(self) -> PlainTokenizer:
        path = self.files.require("tokenizer.json")
        tokenizer = JsonTokenizer.read(path, self.manifest.unknown_token)
        size, room = max(tokenizer.vocabulary().values(), default=-1) + 1, self.spec().vocab_size
        if size > room:
            raise ModelError(f"{self.files.name} has {size} tokens, but a vocab_size of {room}.")
        return tokenizer

    def start_and_end(self) -> tuple[int, int]:
        start, end = self._control([self.manifest.start_token, self.manifest.end_token])
        return start, end

    def prompts(self) -> Mapping[Pair, Prompt]:
        _, end = self.start_and_end()
        prompts = {}
        for entry in self.manifest.pairs:
            source, target = standard_tag(entry.source), standard_tag(entry.target)
            if not source or not target:
                unknown = entry.target if source else entry.source
                raise ModelError(f"{self.files.name}: {unknown} is no language code.")
            prefix, forced = self._control(entry.prefix), self._control(entry.forced)
            prompts[source, target] = Prompt(prefix, (end,), forced)
        return prompts

    def prompt_for_stated(self, pair: Pair) -> Prompt | None:
        if any(entry.prefix or entry.forced for entry in self.manifest.pairs):
            return None
        return Prompt(suffix=(self.start_and_end()[1],))

    def stored_parts(self, name: str) -> list[tuple[str, ...]]:
        """Our own names. A table that is left out is tied."""
        return [TABLES[TABLES.index(name) :: -1] if name in TABLES else (name,)]

    def _control(self, spellings: list[str]) -> tuple[int, ...]:
        vocabulary = self.tokenizer.vocabulary() if spellings else {}
        for spelling in spellings:
            if spelling not in vocabulary:
                raise ModelError(f"{self.files.name}: tokenizer.json has no token {spelling}.")
        self.tokenizer.reserve(spellings)
        return tuple(vocabulary[spelling] for spelling in spellings)
