import pytest

from tests.service.pipeline.fakes import Scripted
from tolka.languages.router import Router
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import Pipeline


@pytest.fixture(scope="session")
def router(served_checkpoints):
    return Router(served_checkpoints)


@pytest.fixture
def scripted(served_checkpoints):
    return lambda *rewrite: Scripted(served_checkpoints[0], *rewrite)


@pytest.fixture
def translate(router, request):
    """One text from English, through the given backend or else the real model.

    Every call is streamed, and its deltas must add up to the result.
    """

    async def run(text, backend=None, to="de", **options):
        pipeline = Pipeline(router, backend or request.getfixturevalue("local_backend"))
        deltas = []
        reply = await pipeline.translate(
            [text], Options(to, "en", **options), lambda _, delta: deltas.append(delta)
        )
        assert "".join(deltas) == reply.translations[0].text
        return reply.translations[0]

    return run
