from functools import partial

import pytest
from typer.testing import CliRunner

from tests.fixtures import published
from tests.fixtures.hub import local_hub
from tests.service.languages.checkpoints import named
from tolka.cli.main import app
from tolka.languages.catalogue import LANGUAGES
from tolka.languages.pairs import Pairs
from tolka.languages.router import Router
from tolka.languages.served import (
    open_models,
    parse_models,
    pick_from_catalogue,
    with_absolute_folders,
)
from tolka.settings.models import ModelSettings
from tolka_model.errors import ModelError

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

OPUS = "Helsinki-NLP/opus-mt-"


@pytest.fixture(scope="module")
def opus_folders(tmp_path_factory):
    tags = ["cmn_Hans", "cmn_Hant", "yue"]
    return {
        name: published.write_marian(tmp_path_factory.mktemp(name), *settings)
        for name, settings in {
            "zh-en": ("zho", "eng"),
            "en-zh": ("eng", "zho", tags),
            "de-en": ("de", "en"),
            "en-de": ("en", "de"),
            "tc-big-en-pt": ("en", "pt", ["pob", "por"]),
            "ROMANCE-en": ("ROMANCE", "en"),
        }.items()
    }


@pytest.fixture
def hub(monkeypatch, tmp_path, opus_folders):
    with local_hub(monkeypatch, tmp_path / "cache") as running:
        for name, folder in opus_folders.items():
            running.publish(OPUS + name, folder)
        yield running


def served(**settings):
    router = Router(open_models(ModelSettings(**settings)))
    return {row.code: " ".join(row.targets) for row in router.languages()}


def test_languages_serves_every_pair_among_them(hub):
    assert served(languages="EN,zh-CN,de") == {"de": "en zh", "en": "de zh", "zh": "de en"}
    assert served(languages="de") == {"de": "en", "en": "de"}
    assert served(languages="en,zh-TW") == {"en": "zh-Hant", "zh-Hant": "en"}


def asked_with(target, **settings):
    """The language of the reply, and the control token that asks for it."""
    route = Router(open_models(ModelSettings(**settings))).route("", "en", target)
    [leg] = route.legs
    spellings = {token: text for text, token in leg.checkpoint.tokenizer.vocabulary().items()}
    return route.target_lang, spellings[(leg.prompt.forced or leg.prompt.prefix)[-1]]


@pytest.mark.parametrize("languages", ["en,pt-BR", "en,pt", "pt_br,de"])
def test_the_catalogue_serves_the_variants_that_its_model_has(hub, languages):
    assert asked_with("pt-BR", languages=languages) == ("pt-BR", ">>pob<<")
    assert asked_with("pt-PT", languages=languages) == ("pt", ">>por<<")
    assert asked_with("pt", languages=languages) == ("pt", ">>por<<")


@pytest.mark.parametrize(
    ("write", "stated", "target", "token"),
    [
        (published.write_madlad, "en:fr", "fr-CA", "<2fr_CA>"),
        (published.write_madlad, "en-US:fr-CA", "fr-CA", "<2fr_CA>"),
        (partial(published.write_nllb, as_json=False), "en:fa", "fa-AF", "prs_Arab"),
        (
            partial(published.write_marian, source="en", target="zh", tags=["zh", "zh_tw"]),
            "en:zh-Hant",
            "zh-Hant-TW",
            ">>zh_tw<<",
        ),
    ],
)
def test_a_stated_language_keeps_its_variants(tmp_path, write, stated, target, token):
    assert asked_with(target, model=[f"{write(tmp_path)}={stated}"]) == (target, token)


def test_a_named_model_is_completed_from_the_catalogue_and_loaded_once(hub):
    settings = ModelSettings(model=[OPUS + "en-zh=en:yue"], languages="en,zh")
    assert {c.name: set(c.prompts) for c in open_models(settings)} == {
        OPUS + "en-zh": {("en", "yue"), ("en", "zh")},
        OPUS + "zh-en": {("zh", "en")},
    }


def test_the_catalogue_is_asked_only_for_what_is_missing():
    picked = pick_from_catalogue(["en", "de"], Pairs([named("t5", "en:de")]))
    assert picked == {OPUS + "de-en": [("de", "en")]}
    assert not pick_from_catalogue(["ja", "ko"], Pairs([named("m2m", "ja:ko", "ko:ja")]))
    everything = pick_from_catalogue(LANGUAGES, Pairs([]))
    assert sum(map(len, everything.values())) == 2 * len(LANGUAGES)


@pytest.mark.parametrize(
    ("languages", "message"),
    [
        ("en,es", f"No model for en to es. Unknown model {OPUS}en-es"),
        ("en,tlh", "no model for en to tlh. Add one with --model"),
        ("en,German", "'German' is no language code"),
        ("en", "a language other than English"),
    ],
)
def test_languages_that_cannot_be_served(hub, languages, message):
    with pytest.raises(ModelError, match=message):
        served(languages=languages)


def test_stated_languages():
    assert parse_models(["a/b@v1=EN+fr:fr+zh-TW", "c", "c"]) == {
        "a/b@v1": [("en", "fr"), ("en", "zh-Hant-TW"), ("fr", "zh-Hant-TW")],
        "c": [],
    }
    with pytest.raises(ModelError, match="as a/b=en:de"):
        parse_models(["a/b=en-de"])


def test_folders_can_be_made_absolute(tmp_path, monkeypatch):
    (tmp_path / "lr=0.1").mkdir()
    monkeypatch.chdir(tmp_path)
    folder = tmp_path.resolve() / "lr=0.1"
    entries = ["lr=0.1", "./lr=0.1=en:de", "org/name=en:de"]
    assert with_absolute_folders(entries) == [str(folder), f"{folder}=en:de", "org/name=en:de"]


def test_a_model_without_languages_asks_for_them(tmp_path):
    folder = published.write_bart(tmp_path)
    with pytest.raises(ModelError, match=f"State them: --model {folder}=en:de"):
        served(model=[str(folder)])
    assert served(model=[f"{folder}=en:nl"]) == {"en": "nl", "nl": ""}


def test_a_non_commercial_licence_is_announced(tmp_path, caplog):
    folder = published.write_nllb(tmp_path, as_json=False)
    languages = served(model=[str(folder)])
    assert f"{folder} is licensed under cc-by-nc-4.0: for non-commercial use only" in caplog.text
    assert {"zh", "zh-Hant", "ar", "nb", "sw", "ko"} <= set(languages["en"].split())


def test_the_models_command_lists_and_downloads(hub):
    def run(*arguments):
        result = CliRunner().invoke(app, ["models", *arguments], catch_exceptions=False)
        return result.stdout

    assert f"{OPUS}zh-en  " in run()
    assert hub.requests == []
    assert "zh:en" in run("--languages", "en,zh")
    assert f"{OPUS}zh-en *" in run()
    hub.requests.clear()
    assert served(languages="en,zh") == {"en": "zh", "zh": "en"}
    assert hub.requests == []
