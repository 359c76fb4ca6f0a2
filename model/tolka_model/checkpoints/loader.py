"""From a hub name or a folder to a `Checkpoint`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.families import find_family
from tolka_model.checkpoints.files import Files, MissingFileError
from tolka_model.checkpoints.hub import Download, cached_snapshot
from tolka_model.checkpoints.origin import stated_pairs
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.transfer import Watch
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec


def open_checkpoint(
    name: str, pairs: Sequence[Pair] = (), watch: Watch | None = None
) -> Checkpoint:
    """Open a folder, or a hub name with an optional `@revision`.

    What is cached is used without asking the hub. `pairs`, if given, are the ones to serve,
    in place of those that the checkpoint names.
    """
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return read_checkpoint(Files(name, folder.resolve()), pairs)
    if folder.is_file():
        raise ModelError(f"{name} is a file. Give the folder that holds the checkpoint.")
    if name.startswith(("/", ".", "~")) or name.partition("@")[0].count("/") > 1:
        raise ModelError(f"Unknown model {name}: there is no such folder.")
    if snapshot := cached_snapshot(name):
        with suppress(MissingFileError):  # cached by a program that needed other files
            return read_checkpoint(snapshot, pairs)
    return read_checkpoint(Download(name, watch), pairs)


def read_checkpoint(files: Files, pairs: Sequence[Pair]) -> Checkpoint:
    try:
        family = find_family(files)
        spec, tokenizer = _checked(family.spec()), family.tokenizer
        pairs = pairs or stated_pairs(files)
        prompts = family.stated_prompts(pairs) if pairs else family.prompts()
        start_token, end_token = family.start_and_end()
        banned_tokens = family.banned_tokens()
        if not all(0 <= t < spec.output_size for t in (start_token, end_token, *banned_tokens)):
            raise ValueError(f"a control token is outside its vocabulary of {spec.output_size}.")
        licence = files.card().get("license") or family.usual_licence
        # The weights come last, so that a model that cannot work costs no long download.
        revision = family.revision()
    except KeyError as error:
        raise ModelError(f"{files.name}: its configuration lacks {error}.") from error
    except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise ModelError(f"Cannot read {files.name}: {reason}") from error
    return Checkpoint(
        name=files.name,
        revision=revision,
        folder=files.folder,
        family=family.name,
        spec=spec,
        tokenizer=tokenizer,
        prompts=prompts,
        start_token=start_token,
        end_token=end_token,
        banned_tokens=banned_tokens,
        overflows_float16=family.overflows_float16,
        licence="-or-".join(licence) if isinstance(licence, list) else licence,
        alignment=family.alignment,
        early_stopping=family.early_stopping,
    )


def _checked(spec: Spec) -> Spec:
    for field in fields(spec):
        value, least = getattr(spec, field.name), 0 if field.name == "position_offset" else 1
        if field.type is int and not (isinstance(value, int) and value >= least):
            raise ValueError(f"its {field.name} is {value!r}.")
    return spec
