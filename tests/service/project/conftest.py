"""`tolka translate` in a folder of its own, on the real pipeline, with a model that shouts.

Capitals stand for the target language. Every check runs, so other answers get their warnings.
"""

from contextlib import nullcontext
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from tests.service.pipeline.fakes import Scripted
from tolka.cli.translate import translate
from tolka.languages.detector import Detector
from tolka.translator import Translator


class Tolka:
    def __init__(self):
        self.loads = 0
        self.sentences = []  # that reached the model in the last run

    def __call__(self, *arguments, to="de", status=0):
        app = typer.Typer()
        app.command()(translate)
        self.sentences.clear()
        arguments = ["--from", "en", "--to", to, *map(str, arguments)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result.stderr

    def answer(self, text, request):
        self.sentences += [text] * (text not in self.sentences)
        return text.upper()

    def score(self, text, request):
        """The log-probability of each token, or None to be sure of them."""


@pytest.fixture(scope="package")
def shouting_translator(served_checkpoints):
    class Backend(Scripted):
        precision = "scripted"
        batch_rows = 256

        def source_of(self, request):
            return self.tokenizer.decode(request.source).partition(": ")[2]  # after any prompt

        def close(self):
            pass

    backend = Backend(served_checkpoints[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tolka.pipeline.local.LocalBackend", lambda *_: backend)
        translator = Translator(self_test=False)
    with translator:
        for target in "de", "fr", "ro":  # calibrates, which no test is to see
            translator.translate("Hello.", target)
        yield translator, backend


@pytest.fixture
def tolka(tmp_path, monkeypatch, shouting_translator):
    command, (translator, backend) = Tolka(), shouting_translator

    def rules_out(detector, text, tag, real=Detector.rules_out):
        return not text.isupper() and real(detector, text, tag)

    def load(**settings):
        command.loads += 1
        return nullcontext(translator)

    backend.rewrite = lambda text, request: command.answer(text, request)
    backend.score = lambda text, request: command.score(text, request)
    monkeypatch.setattr("tolka.translator.Translator", load)
    monkeypatch.setattr(Detector, "rules_out", rules_out)
    monkeypatch.chdir(tmp_path)
    return command


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


def read(name):
    return Path(name).read_bytes().decode()


def edit(name, old, new):
    assert old in read(name)
    write(name, read(name).replace(old, new, 1))


def snapshot():
    files = (path for path in Path().rglob("*") if path.is_file())
    return {str(path): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
