"""`tolka models`: the catalogues, downloads ahead of time, and removal."""

from collections.abc import Collection
from contextlib import suppress
from itertools import zip_longest
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from tolka.cli import flags
from tolka.cli.tables import print_table
from tolka.cli.terminal import print_lines
from tolka_model.errors import ModelError

if TYPE_CHECKING:
    from tolka.models.entry import Entry
    from tolka.settings.models import ModelSettings

Download = Annotated[
    bool, Option("--download", help="Fetch what `tolka serve` starts with, for use offline.")
]
Remove = Annotated[
    list[str] | None, Option(help="Delete a catalogue's model from this machine. May be repeated.")
]


def models(
    model: flags.Model = None,
    languages: flags.Languages = None,
    catalogue: flags.Catalogue = None,
    escalate_to: flags.EscalateTo = None,
    download: Download = False,
    remove: Remove = None,
) -> None:
    """List the catalogues. With --model, --languages or --download, fetch models ahead of time."""
    from tolka.settings import load_settings

    fetches = download or model or languages or escalate_to
    if remove and fetches:
        raise BadParameter("Remove and download in two commands.", param_hint="--remove")
    settings = load_settings(
        model=model, languages=languages, catalogue=catalogue, escalate_to=escalate_to
    )
    if remove:
        _remove(remove, settings)
    elif fetches:
        _download(settings)
    else:
        _list_catalogues(settings)


def _list_catalogues(settings: "ModelSettings") -> None:
    from tolka.models import catalogue, downloads, firefox, records
    from tolka_model.checkpoints.tags import english_name

    if "firefox" in settings.catalogue:
        with suppress(ModelError):  # the copy serves, or the cause is told below
            firefox.entries(settings, kept_s=0)
    entries = catalogue.entries(settings.catalogue or ["opus"], settings)
    ranked: dict[tuple[str, str], list[str]] = {}
    for entry in entries:
        marked = _marked(entry)
        for pair in entry.pairs:
            ranked.setdefault(pair, []).append(marked)

    rows: list[tuple[str, ...]] = [("Code", "Language", "To English", "From English")]
    for code in sorted({code for pair in ranked if "en" in pair for code in pair} - {"en"}):
        columns = [code], [english_name(code)], ranked.get((code, "en")), ranked.get(("en", code))
        rows += zip_longest(*(column or ["-"] for column in columns), fillvalue="")
    print_table(rows)
    for pair, names in ranked.items():
        if "en" not in pair:
            print_lines(f"{':'.join(pair)}  {', '.join(names)}")
    print_lines("", "The best model comes first. * is downloaded.")
    if cause := next(filter(None, map(downloads.recent_refusal, entries)), None):
        print_lines(f"The first that was refused: {cause}")
    used = records.used_bytes() / records.MB
    print_lines(
        f"They take {used:,.0f} of {settings.model_cache_mb:,} MB. "
        "To fetch more: tolka models --languages en,zh"
    )


def _marked(entry: "Entry") -> str:
    from tolka.models import downloads

    if not downloads.is_downloaded(entry):
        return f"{entry.name} (refused)" if downloads.recent_refusal(entry) else entry.name
    return f"{entry.name} (damaged)" if downloads.is_damaged(entry) else f"{entry.name} *"


def _remove(names: list[str], settings: "ModelSettings") -> None:
    from tolka.models import catalogue, downloads, firefox

    known = [*catalogue.entries(["opus"], settings), *firefox.downloaded(settings.firefox_registry)]
    entries = {entry.name: entry for entry in known}
    if unknown := [name for name in names if name not in entries]:
        raise ModelError(
            f"{unknown[0]} is no downloaded model of a catalogue. `tolka models` lists those. "
            "Remove another model of the hub with `hf cache rm model/NAME`."
        )
    for name in names:
        was_downloaded = downloads.is_downloaded(entries[name])
        downloads.remove(entries[name])
        if downloads.is_downloaded(entries[name]):
            print_lines(
                f"Removed the packed weights of {name}. Its files stay, since other programs may "
                f"need them. To delete those too: hf cache rm model/{name}"
            )
        else:
            print_lines(f"Removed {name}." if was_downloaded else f"{name} is not downloaded.")


def _download(settings: "ModelSettings") -> None:
    from tolka.models import refusals
    from tolka.models.offered import download_ahead, offered_by
    from tolka_model.checkpoints.memory import weight_bytes

    refusals.forget_all()
    rows = [("Model", "Family", "Licence", "In int8", "Pairs")]
    offered = offered_by(settings)
    for checkpoint in download_ahead(offered, settings):
        size = f"{weight_bytes(checkpoint.spec, 'int8') / 1e6:,.0f} MB"
        licence = checkpoint.licence or "not stated"
        rows.append(
            (checkpoint.name, checkpoint.family, licence, size, _listed(checkpoint.prompts))
        )
    for chat in offered.chat:
        rows.append((chat.name, "chat", chat.licence or "not stated", "-", _listed(chat.pairs)))
    print_table(rows)
    print_lines("")
    if len(rows) > 1 + len(offered.chat):
        print_lines("Ready for use offline.")
    for chat in offered.chat:
        print_lines(f"{chat.name} needs no download. It runs on its server, at {chat.url}.")


def _listed(pairs: Collection[tuple[str, str]]) -> str:
    return ", ".join(map(":".join, pairs)) if len(pairs) <= 6 else f"{len(pairs):,}"
