from contextlib import ExitStack
from functools import partial

import pytest

from tolka import Translator


@pytest.fixture
def open_translator(chat_server):
    with ExitStack() as stack:

        def open_(name="scripted", **settings):
            settings.setdefault("model", [chat_server.entry(name)])
            return stack.enter_context(Translator(**settings))

        yield open_


@pytest.fixture
def german(open_translator):
    return partial(open_translator().translate, target_lang="de", source_lang="en")


def codes(result):
    return [warning.code for warning in result.warnings]
