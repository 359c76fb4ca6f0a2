from itertools import permutations

import openai
import pytest

from tests.service.gateway.calls import make_key
from tests.service.gateway.dialects.clients import HAUS, HOUSE, loopback
from tolka.gateway.dialects.openai import _model_names, _pair
from tolka.languages.names import code_of_name
from tolka.results import Language

MESSAGES = [{"role": "user", "content": HOUSE}]
TWO = f"{HOUSE}\n\nThe garden is big."


def client_of(http, key="any", retries=0):
    url = loopback(http.base_url).rstrip("/")
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=retries)


@pytest.fixture(scope="module")
def client(http):
    with client_of(http) as client:
        yield client


def chat(client, text=HOUSE, model="en-de", options=None, **fields):
    fields.setdefault("messages", [{"role": "user", "content": text}])
    body = options and {"translation_options": options}
    return client.chat.completions.create(model=model, extra_body=body, **fields)


def said(*arguments, **fields):
    return chat(*arguments, **fields).choices[0].message.content


def failure(*arguments, **fields):
    with pytest.raises(openai.APIStatusError) as caught:
        chat(*arguments, **fields)
    return caught.value


def test_a_completion(client):
    completion = chat(client)
    openai.types.chat.ChatCompletion.model_validate(completion.to_dict(), strict=True)
    (choice,) = completion.choices
    assert (choice.message.content, choice.finish_reason) == (HAUS, "stop")
    usage = completion.usage
    assert 0 < usage.prompt_tokens < usage.prompt_tokens + usage.completion_tokens
    assert said(client, model="auto-de") == said(client, model="EN-DE") == HAUS
    assert said(client, model="en-US-de-AT") == HAUS


@pytest.mark.parametrize("model", ["qwen-mt-turbo", "en-fr", "google-t5/t5-small"])
@pytest.mark.parametrize(
    "options",
    [
        {"source_lang": "English", "target_lang": "German"},
        {"source_lang": "auto", "target_lang": "german", "domains": "Housing", "tm_list": []},
        {"target_lang": "de"},
    ],
)
def test_translation_options_give_the_languages(client, model, options):
    assert said(client, model=model, options=options) == HAUS


def test_terms_are_a_glossary_and_markup_can_be_kept(client):
    assert "Palast" in said(client, options={"terms": [{"source": "house", "target": "Palast"}]})
    html = said(client, f"<p>{HOUSE}</p><code>small house</code>", options={"format": "html"})
    assert html == f"<p>{HAUS}</p><code>small house</code>"


@pytest.mark.parametrize(
    ("model", "pair"),
    [
        ("en-zh-Hant", ("en", "zh-Hant")),
        ("zh-hant-en", ("zh-hant", "en")),
        ("pt-BR-en", ("pt-BR", "en")),
        ("en-pt-BR", ("en", "pt-BR")),
        ("auto-es-419", ("auto", "es-419")),
        ("en-pt-br", None),  # `br` is also Breton
        ("gpt-oss", None),
        ("gpt-4o", None),
        ("en-auto", None),
    ],
)
def test_a_model_name_is_a_pair(model, pair):
    assert _pair(model) == pair


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("Traditional Chinese", "zh-Hant"),
        ("Chinese (Traditional)", "zh-Hant"),
        ("Brazilian Portuguese", "pt-BR"),
        ("portuguese (brazil)", "pt-BR"),
        ("Norwegian Nynorsk", "nn"),
        ("Serbian (Latin)", None),
        ("German verse", None),
        ("()", None),
    ],
)
def test_every_word_of_a_name_counts(name, code):
    assert code_of_name(name, [Language("pt-BR", "Portuguese (Brazil)", ())]) == code


def test_only_the_last_user_message_is_read(client):
    messages = [
        {"role": "system", "content": "Translate into French."},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "user", "content": [{"type": "text", "text": HOUSE}] * 2},
    ]
    tools = [{"type": "function", "function": {"name": "search"}}]
    ignored = {"temperature": 2, "max_tokens": 1, "n": 1, "stop": ["Haus"], "tools": tools}
    assert said(client, messages=messages, **ignored) == f"{HAUS}\n{HAUS}"


def test_languages_are_not_guessed_from_a_prompt(client):
    error = failure(client, f"Translate into German: {HOUSE}", model="gpt-4o")
    assert (error.status_code, error.code) == (400, "missing_languages")
    assert "`en-de`" in error.message and "`translation_options`" in error.message


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({"model": "en-ja"}, "Cannot translate en to ja"),
        ({"model": "en-ja", "stream": True}, "Cannot translate en to ja"),
        ({"options": {"target_lang": "Elvish"}}, "English name"),
        ({"options": {"terms": [{"source": "a"}]}}, "terms.0.target"),
        ({"n": 2}, "`n`"),
        ({"tool_choice": "required"}, "`tool_choice`"),
        ({"response_format": {"type": "json_object"}}, "`response_format.type`"),
        ({"messages": [{"role": "system", "content": HOUSE}]}, "no user message"),
        ({"text": None}, "`content`"),
        ({"text": [{"type": "image_url", "image_url": {"url": "data:,"}}]}, "Only text"),
    ],
)
def test_bad_requests(client, fields, hint):
    error = failure(client, **fields)
    assert isinstance(error, openai.BadRequestError) and hint in error.body["message"]


@pytest.mark.parametrize("text", [TWO, ""])
def test_a_stream(client, text):
    *chunks, usage = chat(client, text, stream=True, stream_options={"include_usage": True})
    choices = [chunk.choices[0] for chunk in chunks]
    assert "".join(choice.delta.content or "" for choice in choices) == said(client, text)
    assert [choice.delta.role for choice in choices if choice.delta.role] == ["assistant"]
    assert [choice.finish_reason for choice in choices] == [None] * (len(choices) - 1) + ["stop"]
    assert usage.choices == [] and usage.usage is not None
    assert len({chunk.id for chunk in [*chunks, usage]}) == 1


def test_the_clients_stream_helper_and_the_wire(client, http):
    with client.chat.completions.stream(model="en-de", messages=MESSAGES) as stream:
        assert stream.get_final_completion().choices[0].message.content == HAUS
    body = {"model": "en-de", "messages": MESSAGES, "stream": True}
    text = http.post("/v1/chat/completions", json=body).text
    assert text.endswith("}\n\ndata: [DONE]\n\n") and "event:" not in text and "usage" not in text


def test_a_warning_is_in_the_reply_and_in_the_stream(client):
    japanese = "この家は小さいですが、庭はとても広くて、きれいな花がたくさん咲いています。"
    whole = chat(client, japanese, "auto-de")
    *_, last = chat(client, japanese, "auto-de", stream=True)
    assert whole.warnings == last.warnings and last.warnings[0]["code"] == "unsupported_language"


def test_an_error_in_the_middle_of_a_stream(gateway, gate):
    with client_of(gateway()) as client:
        said(client)  # the first sentence then comes from the cache
        gate.open = False
        with chat(client, TWO, stream=True) as stream:
            assert next(stream).choices[0].delta.content.strip() == HAUS
            gate.error, gate.open = RuntimeError("private"), True
            with pytest.raises(openai.APIError, match="The service failed") as caught:
                list(stream)
    assert (caught.value.type, caught.value.code) == ("server_error", "internal_error")


def test_models(client):
    names = [model.id for model in client.models.list()]
    assert names == ["auto-de", "auto-fr", "auto-ro", "en-de", "en-fr", "en-ro"]
    assert client.models.retrieve("en-GB-de").id == "en-GB-de"
    for name in "en-ja", "gpt-4o":
        with pytest.raises(openai.NotFoundError) as caught:
            client.models.retrieve(name)
        assert caught.value.code == "model_not_found"


def test_a_large_catalogue_lists_a_model_for_each_target():
    codes = ["".join(letters) for letters in permutations("abcdefghij", 2)]
    languages = [Language(code, code, tuple(set(codes) - {code})) for code in codes]
    assert _model_names(languages) == [f"auto-{code}" for code in codes]


def test_keys_and_limits(gateway):
    http = gateway(api_keys=["secret"], requests_per_minute=1, max_characters=30)
    with client_of(http, "wrong") as wrong, client_of(http, "secret") as client:
        for error in failure(wrong), failure(client, extra_headers={"Authorization": openai.omit}):
            assert isinstance(error, openai.AuthenticationError) and error.code == "invalid_api_key"
        with pytest.raises(openai.AuthenticationError):
            wrong.models.list()
        error = failure(client, HOUSE * 2)
        assert (error.status_code, error.code) == (400, "context_length_exceeded")
        assert said(client) == HAUS
        error = failure(client, stream=True)
    assert isinstance(error, openai.RateLimitError) and error.code == "rate_limit_exceeded"
    assert int(error.response.headers["retry-after"]) > 0


def test_a_used_up_quota_is_not_retried(gateway):
    http = gateway(admin_key="admin")
    with client_of(http, make_key(http, characters_per_month=5)["key"], retries=2) as client:
        error = failure(client)
    assert isinstance(error, openai.RateLimitError)
    assert error.type == error.code == "insufficient_quota"
    assert error.response.request.headers["x-stainless-retry-count"] == "0"
