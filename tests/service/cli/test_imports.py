"""A command imports only what it needs: each of these libraries would add to its start."""

import subprocess
import sys

from tests.fixtures.service import clean_environment
from tests.fixtures.toy import write_toy_checkpoint

OF_SERVICE = {"ray", "fastapi", "redis"}
OF_MODELS = {"torch", "huggingface_hub", "tokenizers", "pydantic_settings"}
OF_OTHER_FORMATS = {"tolka.formats.office.docx", "tolka.formats.markup.markdown"}


def imported(*arguments, cwd=None, status=0):
    program = (
        "import atexit, sys; from tolka.cli.main import main; "
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    command = [sys.executable, "-c", program, *map(str, arguments)]
    result = subprocess.run(
        command, input="three\n", env=clean_environment(), cwd=cwd, capture_output=True, text=True
    )
    assert result.returncode == status, result.stderr
    modules = set(result.stdout.splitlines()[-1].split())
    assert "tolka.cli.main" in modules
    return modules


def test_help_imports_no_commands_libraries():
    assert not imported("--help") & {*OF_SERVICE, *OF_MODELS, "numpy", "httpx", "tolka.formats"}


def test_a_line_through_a_server_imports_no_model_and_no_other_format(app_url):
    modules = imported("translate", "--from", "en", "--to", "de", "--url", app_url)
    assert not modules & (OF_SERVICE | OF_MODELS | OF_OTHER_FORMATS)


def test_a_check_imports_no_model_and_no_client(tmp_path):
    (tmp_path / "a.txt").write_text("three\n")
    flags = "--to", "de", "-o", "{lang}/{path}", "--check"
    modules = imported("translate", "a.txt", *flags, cwd=tmp_path, status=1)
    assert "tolka.project.run" in modules
    assert not modules & {*OF_SERVICE, *OF_MODELS, *OF_OTHER_FORMATS, "httpx"}


def test_a_line_through_a_model_imports_no_service_and_no_other_format(tmp_path):
    model = write_toy_checkpoint(tmp_path)
    modules = imported("translate", "--from", "en", "--to", "de", "--model", model)
    assert "torch" in modules
    assert not modules & {*OF_SERVICE, *OF_OTHER_FORMATS, "tolka.client", "torch._dynamo"}
