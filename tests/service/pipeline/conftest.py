import pytest

from tests.fixtures.backends import pipeline_of
from tests.service.pipeline.fakes import Scripted
from tolka.pipeline.options import Options


@pytest.fixture
def scripted(served_checkpoints):
    return lambda *rewrite: Scripted(served_checkpoints[0], *rewrite)


@pytest.fixture
def translate(served_checkpoints, request):
    """One text from English, through the given backend or else the real model.

    Every call is streamed, and its deltas must add up to the result.
    """

    async def run(text, backend=None, to="de", **options):
        pipeline = pipeline_of(
            served_checkpoints, backend or request.getfixturevalue("local_backend")
        )
        deltas = []
        reply = await pipeline.translate(
            [text], Options(to, "en", **options), lambda _, delta: deltas.append(delta)
        )
        assert "".join(deltas) == reply.translations[0].text
        return reply.translations[0]

    return run
