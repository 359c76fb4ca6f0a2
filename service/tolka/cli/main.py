"""Gathers the subcommands, and turns a known error into one line.

A subcommand's module imports its libraries when it runs, so that no command waits for another's.
"""

import atexit
import gc
import logging
import sys

import typer

from tolka.cli.evaluate import evaluate
from tolka.cli.keys import keys, usage
from tolka.cli.models import models
from tolka.cli.scale import scale
from tolka.cli.serve import serve
from tolka.cli.status import status
from tolka.cli.terminal import PrintableFormatter, say
from tolka.cli.train import train
from tolka.cli.translate import translate
from tolka.errors import TolkaError
from tolka_model.errors import ModelError

app = typer.Typer(
    help="A self-hosted translation service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (serve, translate, train, evaluate, models, status, scale, usage):
    app.command()(command)
app.add_typer(keys)


def main() -> None:
    # Imports make half a million objects that stay. By default, Python would scan them many times.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and again as it exits
    if logging.lastResort:  # it prints warnings that quote a model's files
        logging.lastResort.setFormatter(PrintableFormatter())
    try:
        app(prog_name="tolka")
    except (TolkaError, ModelError) as error:
        say(*f"tolka: {error}".split("\n"))
        sys.exit(1)
