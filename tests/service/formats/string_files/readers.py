"""Other people's readers, each of which gives the strings of a file by key."""

import re
import subprocess

from translate.storage import properties

from tests.fixtures.programs import require_program


def read_properties(text):
    store = properties.javautf8file.parsestring(text.encode())
    return {unit.name: unit.source for unit in store.units if unit.name}


def read_apple_strings(text):
    store = properties.stringsutf8file.parsestring(text.encode())
    return {unit.name: unit.source for unit in store.units if unit.name}


def compile_android(text, folder):
    """What aapt2 prints of the compiled resources."""
    aapt2, path = require_program("aapt2"), folder / "values" / "strings.xml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")
    done = subprocess.run([aapt2, "compile", path, "-o", folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    dump = [aapt2, "dump", "apc", folder / "values_strings.arsc.flat"]
    printed = subprocess.run(dump, capture_output=True, text=True, check=True)
    return re.sub(r"\n +", "\n", printed.stdout + printed.stderr)
