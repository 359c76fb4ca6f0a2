"""`tolka models`: the catalogue, and downloads ahead of time."""

from typing import Annotated

from typer import Option

from tolka.cli import flags
from tolka.cli.tables import print_table
from tolka.cli.terminal import print_lines
from tolka.settings import load_settings
from tolka.settings.models import ModelSettings

Download = Annotated[
    bool, Option("--download", help="Fetch what `tolka serve` would, for use offline.")
]


def models(
    model: flags.Model = None, languages: flags.Languages = None, download: Download = False
) -> None:
    """List the catalogue. With --model, --languages or --download, fetch models ahead of time."""
    if download or model or languages:
        _download(load_settings(model=model, languages=languages))
    else:
        _list_catalogue()


def _list_catalogue() -> None:
    from tolka.languages.catalogue import CATALOGUE, LANGUAGES, PIVOT
    from tolka.languages.served import DEFAULT_MODEL
    from tolka_model.checkpoints.hub import cached_snapshot
    from tolka_model.checkpoints.tags import english_name
    from tolka_model.checkpoints.truncation import check_whole
    from tolka_model.errors import ModelError

    def marked(name: str) -> str:
        if not (snapshot := cached_snapshot(name)):
            return name
        try:
            for path in snapshot.weights():
                check_whole(path)
        except ModelError:
            return f"{name} (damaged)"
        return f"{name} *"

    rows = [("Code", "Language", "To English", "From English")]
    for code in LANGUAGES:
        there, back = CATALOGUE[code, PIVOT], CATALOGUE[PIVOT, code]
        rows.append((code, english_name(code), marked(there), marked(back)))
    print_table(rows)
    print_lines(
        "", f"The default, from English to German, French and Romanian: {marked(DEFAULT_MODEL)}"
    )
    print_lines("* is downloaded. To fetch more: tolka models --languages en,zh")


def _download(settings: ModelSettings) -> None:
    from tolka.languages.served import open_models
    from tolka_model.checkpoints.memory import weight_bytes

    rows = [("Model", "Family", "Licence", "In int8", "Pairs")]
    for checkpoint in open_models(settings):
        pairs = checkpoint.prompts
        listed = ", ".join(map(":".join, pairs)) if len(pairs) <= 6 else f"{len(pairs):,}"
        size = f"{weight_bytes(checkpoint.spec, 'int8') / 1e6:,.0f} MB"
        licence = checkpoint.licence or "not stated"
        rows.append((checkpoint.name, checkpoint.family, licence, size, listed))
    print_table(rows)
    print_lines("", "Ready for use offline.")
