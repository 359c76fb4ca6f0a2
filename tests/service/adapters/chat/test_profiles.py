"""The prompts of each family, a user's own, and how a chat model is named."""

import pytest

from tolka.adapters.chat.model import read_profile
from tolka.errors import TolkaError
from tolka.models.named import open_models
from tolka.settings.models import ModelSettings
from tolka_model.errors import ModelError

URL = "http://127.0.0.1:8080/v1"
TERMS = {"terms": [("a", "b"), ("c", "d")]}


def opened(entry):
    [model] = open_models([entry], ModelSettings())
    return model


@pytest.mark.parametrize("name", ["hy-mt", "hy-mt3"])
@pytest.mark.parametrize(
    ("known", "prompt"),
    [
        (
            {},
            "Translate the following text into Traditional Chinese. Note that you should only "
            "output the translated result without any additional explanation:\n\nHi",
        ),
        (
            TERMS,
            "Reference the following translations:\na translates to b\nc translates to d\n\n"
            "Translate the following text into Traditional Chinese. Note that you must ONLY output "
            "the translated result without any additional explanation:\n\nHi",
        ),
        (
            {"formality": "more"},
            "Please translate the following text into Traditional Chinese. Note that the "
            "translation style must strictly conform to [formal, with the polite form of address]:"
            "\n\nHi",
        ),
        (
            {"context": "A chat"},
            "[Background Information]\nA chat\n\nPlease translate the following text into "
            "Traditional Chinese, taking the provided background information into consideration."
            "\n\n[Source Text]\nHi",
        ),
    ],
)
def test_hy_mt_gets_its_makers_prompts(name, known, prompt):
    assert read_profile(name).messages("Hi", ("en", "zh-Hant"), known) == (("user", prompt),)


@pytest.mark.parametrize(
    ("known", "prompt"),
    [
        ({}, "请将以下英语文本翻译为德语，直接输出翻译结果，不要进行任何解释。\n\nHi"),
        (
            TERMS | {"formality": "more"},
            "请将以下英语文本翻译成德语，并且严格遵循所有约束要求。\n\n【源文】\nHi\n\n【约束要求】\n"
            "1. 【硬性要求】专名/术语对照: a→b、c→d\n2. 【注意】语气正式，使用敬称\n\n"
            "只输出译文，不要有任何额外说明。",
        ),
    ],
)
def test_index_translate_gets_its_makers_prompts(known, prompt):
    messages = read_profile("index-translate").messages("Hi", ("en", "de"), known)
    assert messages == (("user", prompt),)


@pytest.mark.parametrize("name", ["general", "hy-mt", "hy-mt3", "index-translate"])
def test_every_profile_tells_all_that_is_known(name):
    known = {key: f"the {key}" for key in ("context", "title", "key", "note", "before", "after")}
    more = {"terms": [("tray", "Ablage")], "examples": [("Hey", "Servus")], "counts": [22]}
    render = read_profile(name).messages
    prompt = str(render("Hi", ("en", "de"), known | more | {"max_length": 31}))
    for value in *known.values(), "tray", "Ablage", "Hey", "Servus", "22", "31":
        assert value in prompt
    styles = ({"formality": each} for each in ("", "more", "less"))
    assert len({render("Hi", ("en", "de"), known | style) for style in styles}) == 3


@pytest.mark.parametrize(
    ("name", "count", "has", "lacks"),
    [
        ("tencent/Hy-MT2-1.8B", 38, "kk-Arab", "kk"),
        ("Hy-MT2-30B-A3B-Q4_K_M.gguf", 38, "fil", "sv"),
        ("tencent/Hy-MT3-7B", 102, "kk", "zu"),
        ("IndexTeam/Index-Translate-2B", 32, "sv", "zu"),
    ],
)
def test_a_known_family_needs_no_languages(name, count, has, lacks):
    targets = {target for _, target in opened(f"{name}@{URL}").pairs}
    assert (len(targets), has in targets, lacks in targets) == (count, True, False)


@pytest.mark.parametrize(
    ("name", "url"),
    [("qwen3:8b", URL), ("org/model@q4", "https://[::1]:8443/api/v1"), ("hy-mt2", f"{URL}/")],
)
def test_a_name_an_address_and_languages(name, url):
    model = opened(f"{name}@{url}=en:de+zh_TW")
    assert (model.name, model.url) == (name, url.rstrip("/"))
    assert model.pairs == [("en", "de"), ("en", "zh-Hant-TW")]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (f"qwen@{URL}", "State its languages"),
        (f"qwen@{URL}=en", "State a model's languages"),
        (f"qwen@{URL}=en:german", "no language code"),
        (f"@{URL}=en:de", "NAME@http"),
        ("qwen@http://=en:de", "NAME@http"),
        ("qwen@http://localhost:port/v1=en:de", "NAME@http"),
        ("qwen@http://me:secret@localhost/v1=en:de", "TOLKA_CHAT_API_KEY"),
        ("qwen@http://me:secret=@localhost/v1", "TOLKA_CHAT_API_KEY"),
        (f"qwen@{URL}?key=secret", "TOLKA_CHAT_API_KEY"),
    ],
)
def test_a_bad_entry_is_explained_without_its_password(entry, message):
    with pytest.raises(ModelError, match=message) as raised:
        opened(entry)
    assert "secret" not in str(raised.value)


def test_a_users_own_file(open_translator, chat_server, tmp_path):
    (file := tmp_path / "own.toml").write_text(
        'version = 1\nbased_on = "hy-mt"\nlanguages = ["en", "deu"]\n'
        'prompt = "{{ target_language }}, please:\\n\\n{{ text }}"\n[parameters]\nmin_p = 0.1\n'
    )
    chat_server.answers = {"The house is small.": "Das Haus ist klein."}
    translator = open_translator(model=[chat_server.entry(languages="")], chat_profile=str(file))
    result = translator.translate("The house is small.", "de", source_lang="en")
    assert result.text == "Das Haus ist klein."
    assert chat_server.prompts == ["German, please:\n\nThe house is small."]
    assert chat_server.calls[0]["min_p"] == 0.1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        ("version =", "line 1|end of document"),
        ('prompt = "{{ text }}"', "version = 1"),
        ("version = 2", "version = 1"),
        ('version = 1\npromt = "{{ text }}"', "promt"),
        ('version = 1\nbased_on = "other"', "based_on"),
        ('version = 1\nbased_on = ["hy-mt"]', "own.toml"),
        ('version = 1\nlanguages = ["german"]', "no language code"),
        ('version = 1\nprompt = "Translate"', "lacks {{ text }}"),
        ('version = 1\nprompt = "{{ text }} {{ lang }}"', "'lang' is undefined"),
        ('version = 1\nprompt = "{{ text }} {% if %}"', "expression"),
        ('version = 1\nprompt = "{{ text }} {{ text.__class__ }}"', "unsafe"),
        ('version = 1\nprompt = "{{ text }} {{ 100 // max_length }}"', "zero"),
        ('version = 1\nprompt = "{{ text }} {{ notes if note and not key }}"', "'notes'"),
    ],
)
def test_a_bad_file_is_refused_at_the_start(open_translator, tmp_path, content, message):
    if content:
        (tmp_path / "own.toml").write_text(content)
    with pytest.raises(TolkaError, match=message):
        open_translator(chat_profile=str(tmp_path / "own.toml"))


def test_a_translation_may_use_the_words_of_a_users_prompt(open_translator, chat_server, tmp_path):
    (file := tmp_path / "own.toml").write_text('version = 1\nsystem = "account: Benutzerkonto"')
    chat_server.answers = {"Open the account.": "Öffne das Benutzerkonto."}
    translator = open_translator(chat_profile=str(file))
    result = translator.translate("Open the account.", "de", source_lang="en")
    assert (result.text, result.warnings) == ("Öffne das Benutzerkonto.", ())
