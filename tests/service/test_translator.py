import asyncio
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from torch import nn

from tests.fixtures.toy import toy_sentences, write_toy_checkpoint
from tolka.errors import TolkaError
from tolka.translator import Translator
from tolka_model.engine.engine import Engine


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return str(write_toy_checkpoint(tmp_path_factory.mktemp("toy"), train=True))


@pytest.fixture(scope="module")
def translator(folder):
    with Translator(model=[folder], kv_cache_mb=8) as translator:
        yield translator


def test_a_text_or_a_list(translator):
    assert translator.translate("three one", "DE", source_lang="en").text == "drei eins"
    results = translator.translate(("two\nsix", ""), "de", source_lang="en")
    assert [result.text for result in results] == ["zwei\nsechs", ""]
    assert [language.code for language in translator.languages() if language.targets] == ["en"]


def test_a_model_with_no_token_for_a_stand_in_still_keeps_spans(translator):
    assert translator.translate("two {n} six", "de", source_lang="en").text == "zwei {n} sechs"


def test_a_file_with_progress(translator):
    seen = []
    file = translator.translate_file(
        b"one\r\ntwo\r\n", "a.txt", "de", source_lang="en", on_progress=lambda *p: seen.append(p)
    )
    assert (file.content, seen[-1]) == (b"eins\r\nzwei\r\n", (2, 2))


def test_sentences_with_their_places(translator):
    file = translator.translate_file(b"one\n\ntwo", "a.md", "de", source_lang="en", sentences=True)
    assert [(s.where, s.text) for s in file.sentences] == [("line 1", "eins"), ("line 3", "zwei")]
    assert file.confidence == min(sentence.confidence for sentence in file.sentences)


def test_from_many_threads_and_from_a_running_loop(translator):
    sources, answers = zip(*toy_sentences(20), strict=True)

    def translate(text):
        return translator.translate(text, "de", source_lang="en").text

    async def in_a_loop():
        return translate(sources[0])

    with ThreadPoolExecutor(4) as pool:
        assert tuple(pool.map(translate, sources)) == answers
    assert asyncio.run(in_a_loop()) == answers[0]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("one", {"beams": 2}, "Unknown option beams"),
        ("one", {"format": "pdf"}, "format"),
        ("one", {"glossary": ["a"]}, "glossary"),
        (b"one", {}, "string"),
        (None, {}, "string"),
    ],
)
def test_bad_arguments_are_named(translator, text, options, cause):
    with pytest.raises(TolkaError, match=cause):
        translator.translate(text, "de", **options)


def test_a_closed_translator_says_so(folder):
    translator = Translator(model=[folder], kv_cache_mb=8)
    translator.close()
    translator.close()
    with pytest.raises(TolkaError, match="closed"):
        translator.translate("one", "de")


def test_closing_frees_the_engine_though_the_translator_is_still_held(folder, monkeypatch):
    own = weakref.WeakSet()  # `gc.get_objects` would hold other threads' half-built tuples
    for kind in Engine, nn.Module:

        def noted(self, *args, init=kind.__init__, **kwargs):
            own.add(self)
            init(self, *args, **kwargs)

        monkeypatch.setattr(kind, "__init__", noted)
    translator = Translator(model=[folder], kv_cache_mb=8)
    translator.translate("one", "de", source_lang="en")
    assert {isinstance(part, Engine) for part in own} == {True, False}
    alive_at_release = []
    monkeypatch.setattr("torch.cuda.empty_cache", lambda: alive_at_release.append(len(own)))
    translator.close()
    assert len(own) == 0
    assert alive_at_release == [0]


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(TolkaError, match=tmp_path.name):
        Translator(model=[str(tmp_path)])
