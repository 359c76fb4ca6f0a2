"""A model of a server that speaks OpenAI's chat protocol, and the profile that it is asked by."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import langcodes
from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment
from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue, ValidationError

from tolka.errors import describe_faults
from tolka.text.plausibility import length_in_letters
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import standard_tag
from tolka_model.errors import ModelError

_PROFILES = {file.stem: file for file in sorted(Path(__file__).with_name("profiles").iterdir())}
_JINJA = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
# Every value that a template gets beside the text and its languages, with a wordless example.
_EXAMPLES: dict[str, Any] = {
    **dict.fromkeys(("context", "title", "key", "note", "column", "before", "after"), "\0"),
    **dict.fromkeys(("terms", "examples"), (("\0", "\0"),)),
    "counts": (2, 3),
    "max_length": 20,
    "formality": "more",
    "has_markup": True,
}
_NOTHING = {name: type(example)() for name, example in _EXAMPLES.items()}
_CASES = {}, _EXAMPLES, *({name: example} for name, example in _EXAMPLES.items())
_PHRASE = re.compile(r"(?:[^\W\d]|[ '-])+")
_SHORTEST_PHRASE = 11  # letters


def _tag(code: str) -> str:
    if tag := standard_tag(code):
        return tag
    raise ValueError(f"{code!r} is no language code")


_Tag = Annotated[str, AfterValidator(_tag)]


class Profile(BaseModel):
    """The keys of a profile's file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1]
    based_on: str  # the one of ours that gives the keys that the file lacks
    names: str  # a pattern for the names of the models that it is for
    licence: str | None = None
    languages: list[_Tag]  # each is translated into each other
    language_names_in: _Tag  # the language of the prompt
    language_names: dict[_Tag, str]  # by code, where the model has learned another than CLDR's
    parameters: dict[str, JsonValue]  # sent with each call
    # Jinja templates. The first two become values of the others.
    background: str
    style: str
    system: str
    prompt: str

    @cached_property
    def _templates(self) -> dict[str, Template]:
        names = "background", "style", "system", "prompt"
        return {name: _JINJA.from_string(getattr(self, name)) for name in names}

    def messages(
        self, text: str, pair: Pair, known: Mapping[str, object]
    ) -> tuple[tuple[str, str], ...]:
        """Roles and contents. Users' text is only ever a value, and so is never run."""
        source, target = (
            self.language_names.get(tag)
            or langcodes.Language.get(tag).display_name(self.language_names_in)
            for tag in pair
        )
        values = {**_NOTHING, **known, "text": text}
        values |= {"source_language": source, "target_language": target}
        for name, template in self._templates.items():
            values[name] = template.render(values).strip()
        turns = ("system", values["system"]), ("user", values["prompt"])
        return tuple(turn for turn in turns if turn[1])

    def wording(self, pair: Pair) -> set[str]:
        """The phrases that the templates themselves put into a prompt."""
        prompts = (text for known in _CASES for _, text in self.messages("\0", pair, known))
        phrases = (each.strip() for prompt in prompts for each in _PHRASE.findall(prompt))
        return {each for each in phrases if length_in_letters(each) >= _SHORTEST_PHRASE}


@dataclass(frozen=True, eq=False)
class ChatModel:
    name: str
    url: str  # such as `http://localhost:8080/v1`
    pairs: Sequence[Pair]
    profile: Profile
    has_users_profile: bool

    @property
    def licence(self) -> str | None:
        return self.profile.licence


def open_chat_model(entry: str, pairs: Sequence[Pair], profile_name: str | None) -> ChatModel:
    """From `NAME@URL`. The server is not called, so it may start later."""
    name, url = re.split("@(?=https?://)", entry, maxsplit=1, flags=re.IGNORECASE)
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not set("@?#") & set(url)
    except ValueError:
        is_plain = False
    if not (name and is_plain):  # the entry is not quoted, since it may hold a password
        raise ModelError(
            "Write a chat model as NAME@http://HOST:PORT/v1, with no user and no query. Its key "
            "goes in TOLKA_CHAT_API_KEY."
        )
    if profile_name:
        profile = read_profile(profile_name)
    else:
        known = map(read_profile, _PROFILES)
        fitting = (each for each in known if each.names and re.search(each.names, name, re.I))
        profile = next(fitting, None) or read_profile("general")
    if not (pairs := pairs or list(permutations(profile.languages, 2))):
        raise ModelError(f"{name} is of no known family. State its languages: {entry}=en:de+fr")
    return ChatModel(name, url.rstrip("/"), pairs, profile, profile_name not in (None, *_PROFILES))


def read_profile(name: str) -> Profile:
    """One of ours, or a user's file."""
    try:
        profile = Profile.model_validate(_read_keys(_PROFILES.get(name) or Path(name).expanduser()))
        for known in _CASES:
            if "\1" not in profile.messages("\1", ("en", "de"), known)[-1][1]:
                raise ValueError("its prompt lacks {{ text }}")
    except ValidationError as error:
        raise ModelError(f"Cannot use the chat profile {name}. {describe_faults(error)}") from None
    except (OSError, ValueError, TypeError, LookupError, ArithmeticError, TemplateError) as error:
        raise ModelError(
            f"Cannot use the chat profile {name}: {error}. Give a TOML file, or one of "
            f"{', '.join(_PROFILES)}."
        ) from None
    return profile


def _read_keys(file: Path) -> dict[str, Any]:
    own = tomllib.loads(file.read_text("utf-8-sig"))
    if own.get("version") != 1:
        raise ValueError("this Tolka reads profiles that have `version = 1`")
    if file == _PROFILES["general"]:
        return own
    if (base := own.get("based_on", "general")) not in _PROFILES:
        raise ValueError(f"based_on names {base}, which is none of Tolka's profiles")
    return _read_keys(_PROFILES[base]) | own
