"""`tolka translate`: files or standard input, in this process or through a server."""

import gc
import re
import sys
from contextlib import chdir, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from tolka.cli import flags
from tolka.cli.files import (
    check_output,
    check_report,
    keeping_replaced_files,
    read_input,
    write_output,
)
from tolka.cli.progress import OnProgress, progress_bar
from tolka.cli.signals import unwinding_on_signals
from tolka.cli.warnings import is_of_run, print_warnings
from tolka.errors import TolkaError
from tolka.interface import Interface
from tolka.project import android
from tolka.project.pattern import is_pattern
from tolka.results import TranslatedFile, TranslatedSentence, TranslationWarning

if TYPE_CHECKING:
    from tolka.cli.config import Config

# With --raw, lines go in groups: a server limits a request, and the bar moves after each.
LINES_PER_REQUEST = 50
LINES_PER_LOCAL_CALL = 512


@unwinding_on_signals()
def translate(
    paths: Annotated[
        list[Path] | None,
        Argument(help="Files and folders. Without any, standard input, or those of tolka.toml."),
    ] = None,
    to: Annotated[
        str | None, Option(help="The target language, such as de, or several: de,fr.")
    ] = None,
    source: Annotated[
        str | None, Option("--from", help="The source language.", show_default="auto")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="Write here, not to standard output. For many files, a pattern with {lang}, "
            "{android}, {path}, {dir}, {stem} and {ext}.",
        ),
    ] = None,
    update: Annotated[
        bool, Option("--update", help="Translate only what is new or changed. Keep corrections.")
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Translate nothing. Fail if anything is missing or stale.")
    ] = False,
    accept: Annotated[
        bool, Option("--accept", help="Translate nothing. Record the translations as current.")
    ] = False,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Pass over these files or folders. May be repeated."),
    ] = None,
    skip_key: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Copy strings with this key untranslated. May be repeated."),
    ] = None,
    omit_key: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Leave this key out of the translations. May be repeated."),
    ] = None,
    lock: Annotated[
        Path | None, Option(help="What --update remembers is kept here, not in tolka.lock.")
    ] = None,
    config: Annotated[
        Path | None, Option(help="Take the paths and flags from this tolka.toml, and trust it.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(help="List the sentences, least sure first, in this .html or .json file."),
    ] = None,
    glossary: Annotated[
        Path | None, Option(help="A CSV or TSV file of terms and their translations.")
    ] = None,
    memory: Annotated[
        list[str] | None,
        Option(
            metavar="DATA",
            help="Reuse the translations in a tmx, po, mo, xlf, tsv or csv file, in a folder of "
            "them, or in SOURCE=TARGET. May be repeated.",
        ),
    ] = None,
    context: Annotated[
        str | None, Option(help="Text that helps a chat model, and is not translated.")
    ] = None,
    formality: Annotated[
        str | None, Option(help="For a chat model: more, less, prefer_more or prefer_less.")
    ] = None,
    bilingual: Annotated[
        bool | None,
        Option("--bilingual", help="In a PDF, put each source page beside its translation."),
    ] = None,
    raw: Annotated[bool, Option("--raw", help="Give each line to the model untouched.")] = False,
    url: Annotated[str | None, Option(help="Use this server, not a model in this process.")] = None,
    api_key: Annotated[
        str | None, Option(envvar="TOLKA_API_KEY", help="The server's key, if it asks for one.")
    ] = None,
    model: flags.Model = None,
    escalate_to: flags.EscalateTo = None,
    escalate_below: flags.EscalateBelow = None,
    languages: flags.Languages = None,
    catalogue: flags.Catalogue = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
    beam_size: flags.BeamSize = None,
) -> None:
    """Translate files and folders, or standard input."""
    given = dict(locals())  # the flags, by name
    del given["config"]
    if config and paths:
        raise TolkaError("With --config, give no paths. The file has them.", "bad_flags")
    if config or (not paths and (update or check or accept)):
        from tolka.cli.config import read_config

        if found := read_config(config, given):
            with chdir(found.folder):
                _translate(**given | found.flags, config=found)
            return
    _translate(**given, config=None)


def _translate(
    *,
    paths: list[Path] | None,
    to: str | None,
    source: str | None,
    output: Path | None,
    update: bool,
    check: bool,
    accept: bool,
    exclude: list[str] | None,
    skip_key: list[str] | None,
    omit_key: list[str] | None,
    lock: Path | None,
    config: "Config | None",
    report: Path | None,
    glossary: Path | None,
    memory: list[str] | None,
    context: str | None,
    formality: str | None,
    bilingual: bool | None,
    raw: bool,
    url: str | None,
    api_key: str | None,
    model: list[str] | None,
    beam_size: int | None,
    **settings: str | float | None,  # of a model in this process
) -> None:
    from tolka.cli.glossary import read_glossary
    from tolka.cli.memory import check_not_overwritten, memory_options, read_memory
    from tolka.cli.project import translate_project
    from tolka.cli.tracked import Locks, check_unedited
    from tolka.formats import file_format, is_package, read
    from tolka.pipeline.options import Formality
    from tolka.project.keys import Keys
    from tolka.project.links import broken_links
    from tolka.project.report import ReviewedFile, render_report

    if to is None:
        raise TolkaError("Give --to, the target language.", "bad_flags")
    source = "auto" if source is None else source
    options: dict[str, Any] = {"source_lang": source}
    if report:
        options["sentences"] = True
    if bilingual:
        options["bilingual"] = True
    if formality not in (None, *get_args(Formality)):
        raise TolkaError(f"--formality is one of {', '.join(get_args(Formality))}.", "bad_flags")
    chosen = {"beam_size": beam_size, "context": context, "formality": formality}
    options |= {name: value for name, value in chosen.items() if value is not None}
    if url and (any(each not in (None, "") for each in settings.values()) or len(model or ()) > 1):
        raise TolkaError(
            "With --url the server decides: leave out --escalate-to, --escalate-below, "
            "--languages, --catalogue, --device and --precision, and give --model at most once.",
            "bad_flags",
        )
    if url and model:
        from tolka.models.named import is_chat_model

        if is_chat_model(model[0]):
            message = "With --url, --model names one of that server's models, with no address."
            raise TolkaError(message, "bad_flags")
        options["model"] = model[0]
    open_translator = partial(_open, url, api_key, model=model or None, **settings)

    run_project = partial(
        translate_project,
        excluded=exclude or (),
        keys=Keys(skip_key or (), omit_key or ()),
        report=report,
        glossary=glossary,
        memory=memory or (),
        options=options,
        open_translator=open_translator,
    )
    paths = paths or []
    has_many = len(paths) > 1 or "," in to or any(path.is_dir() for path in paths)
    has_project_flag = (
        update or check or accept or exclude or skip_key or omit_key or lock or config
    )
    if has_many or is_pattern(str(output)) or has_project_flag:
        given = {"update": update, "check": check, "accept": accept}
        modes = [name for name in given if given[name]]
        if len(modes) > 1:
            raise TolkaError(f"Give --{modes[0]} or --{modes[1]}, not both.", "bad_flags")
        if raw:
            raise TolkaError("--raw is for one file in one language.", "bad_flags")
        run_project(
            paths,
            to,
            output,
            mode="check" if check else "update" if update else "accept" if accept else "translate",
            lock_path=lock,
            check_files=config.check_inside if config else None,
        )
        return

    file = paths[0] if paths else None
    file, output = (None if path == Path("-") else path for path in (file, output))
    if output:
        android.check_folder(output, to)
        check_output(output, file)
    if output and glossary:
        check_output(output, glossary)
    if report:
        check_report(report, file, output)
        Locks().check_report(report)
    check_not_overwritten(memory or (), output, "-o")
    check_not_overwritten(memory or (), report, "--report")
    tracking = Locks().tracking(output) if output else []
    if output:
        check_unedited(output, to, tracking)
    for known in tracking:
        if file and output and not raw and known.is_pair(file, output):
            # The lock must record the new translation, or it would take it for a person's.
            run_project([file], to, known.output, mode="translate", lock_path=known.lock.path)
            return
    content = read_input(file)
    filename = file.name if file and not raw else "input.txt"
    # A bad file is refused before a model is loaded.
    document = read(content, filename, to, bilingual=bool(bilingual))
    if not output and sys.stdout.isatty() and is_package(file_format(filename)):
        raise TolkaError("A terminal cannot show this document. Name a file with -o.", "bad_flags")

    if glossary:
        passages = (passage.text for passage in document.passages)
        options["glossary"] = read_glossary(glossary, source, to, passages)
    if memory and raw:
        raise TolkaError(
            "--raw gives every line to the model, so it takes no --memory.", "bad_flags"
        )
    remembered = read_memory(memory, source, to) if memory else None

    with (
        open_translator() as translator,
        memory_options(translator, remembered) as of_memory,
        progress_bar(file.name if file else "Translating") as on_progress,
    ):
        options |= of_memory
        if raw:
            group = LINES_PER_REQUEST if url else LINES_PER_LOCAL_CALL
            result = _translate_lines(translator, content, to, options, group, on_progress)
        else:
            result = translator.translate_file(
                content, filename, to, on_progress=on_progress, **options
            )
    with keeping_replaced_files() as backups:
        write_output(result.content, output, backups)
        warnings = list(result.warnings)
        if file and output and not raw:
            with suppress(TolkaError):  # it cannot be read back
                warnings += broken_links(file, output)
        print_warnings(warnings)
        if report:
            name = str(file or "standard input")
            reviewed = ReviewedFile(name, to, result.sentences or (), warnings)
            backups.replace(report, render_report([reviewed], report))


def _open(url: str | None, api_key: str | None, **settings: Any) -> Interface:
    if url:
        from tolka.client import Client

        return Client(url, api_key)
    gc.disable()  # torch and the model stay until the command ends, so no collection need scan them
    try:
        from tolka.translator import Translator

        return Translator(**settings)
    finally:
        gc.freeze()
        gc.enable()


def _translate_lines(
    translator: Interface,
    content: bytes,
    target_lang: str,
    options: dict[str, Any],
    group: int,
    on_progress: OnProgress,
) -> TranslatedFile:
    """One line out for each line in."""
    from tolka.formats.encoding import decode

    text, encoding = decode(content)
    pieces = re.split(r"(\r\n|\r|\n)", text)  # lines at the even places
    places = [place for place in range(0, len(pieces), 2) if pieces[place].strip()]
    warnings: list[TranslationWarning] = []
    of_run: set[TranslationWarning] = set()
    sentences: list[TranslatedSentence] = []
    for done in range(0, len(places), group):
        on_progress(done, len(places))
        batch = places[done : done + group]
        lines = [pieces[place] for place in batch]
        results = translator.translate(lines, target_lang, raw=True, **options)
        for place, result in zip(batch, results, strict=True):
            pieces[place] = re.sub(r"[\r\n]+", " ", result.text)
            where = f"line {place // 2 + 1}"
            placed = tuple(replace(w, where=where) for w in result.warnings if not is_of_run(w))
            warnings += placed
            of_run.update(filter(is_of_run, result.warnings))
            sentences += (replace(s, warnings=placed, where=where) for s in result.sentences or ())
    translated = encoding.as_unicode().encode("".join(pieces))
    return TranslatedFile(translated, (*warnings, *of_run), sentences=tuple(sentences))
