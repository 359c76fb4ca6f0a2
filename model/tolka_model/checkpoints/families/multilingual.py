"""M2M-100, NLLB and mBART-50: a token names the source, and a forced one names the target."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.families.bart import BartLayout
from tolka_model.checkpoints.prompts import EveryPair, Pair, by_tag
from tolka_model.checkpoints.tags import without_region
from tolka_model.checkpoints.tokenizers import (
    JsonTokenizer,
    PlainTokenizer,
    SentencePieceTokenizer,
    Side,
)
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec

# These tokens' ids follow the pieces' in this order, which the checkpoints do not all record.
M2M_LANGUAGES = {
    "m2m100": """af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga
        gd gl gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk
        ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th
        tl tn tr uk ur uz vi wo xh yi yo zh zu""",
    "wmt21": "en ha is ja cs ru zh de",
}
MBART_LANGUAGES = """ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ
    ko_KR lt_LT lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR
    he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN
    th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI"""


class Multilingual(BartLayout):
    language_token: ClassVar[re.Pattern[str]]  # its group is the language's code

    @cached_property
    def every_pair(self) -> EveryPair:
        vocabulary, found = self.tokenizer.vocabulary(), self.language_tokens(self.language_token)
        ids = {code: vocabulary[spelling] for code, spelling in found.items()}
        if not ids or max(ids.values()) >= self.spec().vocab_size:
            raise ModelError(f"{self.files.name} lacks the language tokens of {self.name}.")
        return EveryPair(
            by_tag(ids, lambda code: self.source_prompt(ids[code])),
            by_tag(ids, lambda code: Prompt(forced=(ids[code],))),
        )

    def source_prompt(self, language: int) -> Prompt:
        return Prompt(prefix=(language,), suffix=(self.start_and_end()[1],))

    def prompts(self) -> Mapping[Pair, Prompt]:
        return self.every_pair

    def prompt_for_stated(self, pair: Pair) -> Prompt | None:
        return self.every_pair.get((without_region(pair[0]), without_region(pair[1])))


class M2M100(Multilingual):
    name = "m2m-100"
    language_token = re.compile(r"__([a-z]{2,3})__")

    def spec(self) -> Spec:
        return replace(
            self.paper_spec(),
            positions="halves_inclusive",
            position_offset=self.config.get("pad_token_id", 1) + 1,
            norm_first=True,
            final_norm=True,
            scale_embeddings=self.config.get("scale_embedding", True),
        )

    def read_tokenizer(self) -> PlainTokenizer:
        codes = M2M_LANGUAGES[self.tokenizer_settings.get("language_codes", "m2m100")].split()
        ids = _followed_by(self.files.json("vocab.json"), (f"__{code}__" for code in codes))
        return SentencePieceTokenizer(Side(self.files.require("sentencepiece.bpe.model"), ids))


class Nllb(M2M100):
    name = "nllb"
    usual_licence = "cc-by-nc-4.0"
    language_token = re.compile(r"([a-z]{3}_[A-Z][a-z]{3})")

    def read_tokenizer(self) -> PlainTokenizer:
        path = self.files.require("tokenizer.json", "sentencepiece.bpe.model")
        if path.suffix == ".json":
            return JsonTokenizer.read(path)
        settings = self.files.json("special_tokens_map.json", optional=True)
        settings |= self.tokenizer_settings
        listed = settings.get("additional_special_tokens") or settings.get("extra_special_tokens")
        codes = [token if isinstance(token, str) else token["content"] for token in listed or ()]
        return _fairseq_tokenizer(path, codes, settings.get("added_tokens_decoder", {}))

    def source_prompt(self, language: int) -> Prompt:
        if self.tokenizer_settings.get("legacy_behaviour"):
            return Prompt(suffix=(self.start_and_end()[1], language))
        return super().source_prompt(language)


class MBart50(Multilingual):
    name = "mbart-50"
    language_token = re.compile(r"([a-z]{2})_[A-Z]{2}")

    def spec(self) -> Spec:
        return replace(self.bart_spec(), norm_first=True, final_norm=True)

    def read_tokenizer(self) -> PlainTokenizer:
        kind = self.tokenizer_settings.get("tokenizer_class", "")
        start, end = self.start_and_end()
        if kind.startswith("MBartTokenizer") or start != end:
            raise ModelError(f"{self.files.name} is an mBART-25. Only mBART-50 is known.")
        path = self.files.require("tokenizer.json", "sentencepiece.bpe.model")
        if path.suffix == ".json":
            return JsonTokenizer.read(path)
        return _fairseq_tokenizer(path, MBART_LANGUAGES.split(), {})

    def prompts(self) -> Mapping[Pair, Prompt]:
        """Every checkpoint has all the tokens, even if it learned only to or from English."""
        sources, targets = self.every_pair.sources, self.every_pair.targets
        preset = Prompt(forced=(self.generation.get("forced_bos_token_id", -1),))
        targets = {tag: prompt for tag, prompt in targets.items() if prompt == preset} or targets
        if "one-to-many" in self.files.name:  # its files do not say so
            sources = {"en": sources["en"]}
        return EveryPair(sources, targets)


def _fairseq_tokenizer(
    path: Path, languages: Iterable[str], added: Mapping[str, Mapping[str, str]]
) -> PlainTokenizer:
    """fairseq has four control tokens where SentencePiece has three, so pieces move up by one."""
    side = Side(path)
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *side.pieces[3:]]
    ids = _followed_by({piece: token for token, piece in enumerate(pieces)}, languages)
    side.ids = ids | {entry["content"]: int(token) for token, entry in added.items()}
    tokenizer = SentencePieceTokenizer(side)
    tokenizer.reserve(["<mask>"])
    return tokenizer


def _followed_by(ids: Mapping[str, int], tokens: Iterable[str]) -> dict[str, int]:
    return {**ids, **{token: index for index, token in enumerate(tokens, start=len(ids))}}
