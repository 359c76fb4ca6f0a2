from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.fixtures import published
from tests.fixtures.hub import local_hub
from tolka.cli.main import app
from tolka.models import opus
from tolka.models.named import parse_models, with_absolute_folders
from tolka.models.offered import Offered, download_ahead, offered_by
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints.checkpoint import Checkpoint, Prompt
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec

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
    monkeypatch.delenv("TOLKA_MODEL")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "ours"))
    with local_hub(monkeypatch, tmp_path / "cache") as running:
        for name, folder in opus_folders.items():
            running.publish(OPUS + name, folder)
        yield running


def named(name, *pairs):
    prompts = {tuple(pair.split(":")): Prompt() for pair in pairs}
    return Checkpoint(name, "", Path(), "tolka", Spec(), None, prompts, 0, 1)


def start(**settings):
    offered = offered_by(chosen := ModelSettings(**settings))
    return offered.router, {each.name: each for each in download_ahead(offered, chosen)}


def served(**settings):
    router, _ = start(**settings)
    return {row.code: " ".join(row.targets) for row in router.languages()}


def test_languages_serves_every_pair_among_them(hub):
    assert served(languages="EN,zh-CN,de") == {"de": "en zh", "en": "de zh", "zh": "de en"}
    assert served(languages="de") == {"de": "en", "en": "de"}
    assert served(languages="en,zh-TW") == {"en": "zh-Hant", "zh-Hant": "en"}


def asked_with(target, **settings):
    """The language of the reply, and the control token that asks for it."""
    router, checkpoints = start(**settings)
    [leg] = (route := router.route("", "en", target)).legs
    checkpoint = checkpoints[leg.model]
    prompt = checkpoint.prompts[leg.source_lang, leg.target_lang]
    spellings = {token: text for text, token in checkpoint.tokenizer.vocabulary().items()}
    return route.target_lang, spellings[(prompt.forced or prompt.prefix)[-1]]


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


def test_a_named_model_is_completed_from_the_catalogue(hub):
    languages = served(model=[OPUS + "en-zh=en:yue"], languages="en,zh")
    assert languages == {"en": "yue zh", "yue": "", "zh": "en yue"}


def test_the_catalogue_is_asked_only_for_what_is_missing():
    assert Offered([named("t5", "en:de")], opus.ENTRIES, ["en", "de"]).promised == [("de", "en")]
    both = named("m2m", "ja:ko", "ko:ja")
    assert [m.name for m in Offered([both], opus.ENTRIES, ["ja", "ko"]).models] == ["m2m"]


def test_with_no_flags_every_pair_is_offered_and_no_host_is_asked(hub):
    router = offered_by(ModelSettings()).router
    assert [leg.model for leg in router.route("", "zh", "fr").legs] == [
        OPUS + "zh-en",
        OPUS + "en-fr",
    ]
    assert hub.requests == []


@pytest.mark.parametrize("target", ["de", "fr", "ro"])
def test_a_catalogue_changes_no_detection(target):
    alone = Offered([named("t5", "en:de", "en:fr", "en:ro")]).router
    with_catalogue = offered_by(ModelSettings()).router
    for text in (
        "Sign out",
        "Menu",
        "Date",
        "No data",
        "Hotel",
        "Guten Morgen",
        "Il fait très beau.",
    ):
        routes = (router.route(text, "auto", target) for router in (alone, with_catalogue))
        assert len({route.source_lang for route in routes}) == 1
        assert alone.detect(text) == with_catalogue.detect(text)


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
