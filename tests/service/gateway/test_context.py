"""`context`, `formality` and escalation, on each route."""

from contextlib import suppress

import deepl
import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import HAUS, events, refusal, translate, upload
from tests.service.gateway.dialects.clients import HOUSE, deepl_client
from tests.service.jobs.calls import NOTE, post, result, submit
from tolka import Client
from tolka.pipeline.options import MAX_CONTEXT

T5 = "google-t5/t5-small"
WISHES = {"context": "An advert for a bungalow.", "formality": "less"}


@pytest.fixture(autouse=True)
def house(chat_server):
    chat_server.answers[HOUSE] = HAUS


def was_heeded(prompt):
    return "bungalow" in prompt and "informal" in prompt


@pytest.mark.parametrize(
    "send",
    [
        lambda http: translate(http, **WISHES).json()["translations"][0]["text"],
        lambda http: events(translate(http, stream=True, **WISHES))[0][1]["text"],
        lambda http: upload(http, **WISHES).text,
        lambda http: result(http, submit(http, **WISHES)).text,
    ],
    ids=["text", "stream", "file", "job"],
)
def test_both_reach_the_prompt(chat_gateway, chat_server, send):
    assert send(chat_gateway()).strip() == HAUS
    assert was_heeded(chat_server.prompts[0])


def test_the_client_sends_both(start_chat_app, chat_server):
    with Client(start_chat_app()) as client:
        assert client.translate(HOUSE, "de", cache=False, **WISHES).text == HAUS
        assert client.translate_file(NOTE, "a.txt", "de", **WISHES).content.strip() == HAUS.encode()
    assert list(map(was_heeded, chat_server.prompts)) == [True, True]


def test_the_cache_tells_them_apart(chat_gateway, chat_server):
    http = chat_gateway()
    for fields in 2 * [{}, {"context": "A"}, {"context": "B"}, {"formality": "more"}, WISHES]:
        translate(http, **fields).raise_for_status()
    assert len(chat_server.calls) == 5


def test_another_model_warns_of_context_and_refuses_a_firm_formality(http):
    [translation] = translate(http, context="Homes.", formality="prefer_less").json()[
        "translations"
    ]
    assert translation["text"] == HAUS
    assert [each["code"] for each in translation["warnings"]] == ["context_ignored"]
    for send in translate, upload, post:
        for source in "en", "auto":
            response = send(http, source_lang=source, formality="more")
            assert refusal(response) == (400, "formality_unsupported")
    assert refusal(translate(http, formality="stiff")) == (400, "invalid_request")


def test_a_job_is_refused_only_if_its_own_model_cannot_heed_formality(chat_gateway, chat_server):
    http = chat_gateway(model=[T5, chat_server.entry(languages="=en:de")])
    assert refusal(post(http, formality="more")) == (400, "formality_unsupported")
    for choice in {"model": "scripted"}, {"prefer_models": '["scripted"]'}:
        id = submit(http, formality="more", source_lang="auto", **choice)
        assert result(http, id).headers["X-Tolka-Models"] == "scripted"


def test_context_counts_against_the_limits(chat_gateway):
    http = chat_gateway(max_characters=len(HOUSE) + 10, max_stored_job_bytes_per_key=3000)
    assert translate(http, context="x" * 10).json()["usage"]["characters"] == len(HOUSE)
    assert refusal(translate(http, context="x" * 11)) == (413, "too_many_characters")
    assert refusal(post(http, context="x" * 3000)) == (413, "too_many_jobs")
    submit(http, context="x")
    for send in translate, upload, post:
        assert refusal(send(http, context="x" * (MAX_CONTEXT + 1))) == (400, "invalid_request")


def test_context_is_not_logged_and_goes_with_its_job(chat_gateway, chat_server, tmp_path, caplog):
    def is_stored():
        while True:
            with suppress(FileNotFoundError):  # SQLite's journal comes and goes
                return any(b"bungalow" in file.read_bytes() for file in tmp_path.rglob("*.*"))

    caplog.set_level("DEBUG", "tolka")
    http = chat_gateway()
    chat_server.stop()
    assert translate(http, **WISHES).status_code == 503
    id = submit(http, **WISHES)
    wait_until(is_stored)
    http.delete(f"/jobs/{id}").raise_for_status()
    wait_until(lambda: not is_stored())
    assert caplog.records
    assert "bungalow" not in str([vars(record) for record in caplog.records])


def test_usage_counts_the_escalated_sentences(chat_gateway, chat_server):
    http = chat_gateway(model=[T5], escalate_to=chat_server.entry(), escalate_below=100)
    reply = translate(http).json()
    assert (reply["usage"]["escalated"], reply["translations"][0]["models"]) == (1, ["scripted"])
    assert translate(http, model=T5).json()["usage"]["escalated"] == 0


def test_deepl_sends_both(start_chat_app, chat_server, tmp_path):
    client = deepl_client(start_chat_app())
    assert client.translate_text(HOUSE, target_lang="DE", **WISHES).text == HAUS
    assert was_heeded(chat_server.prompts[0])
    source, target = tmp_path / "in.txt", tmp_path / "out.txt"
    source.write_bytes(NOTE)
    client.translate_document_from_filepath(source, target, target_lang="DE", formality="more")
    assert target.read_text().strip() == HAUS
    assert "polite" in chat_server.prompts[1]


@pytest.mark.parametrize("max_characters", [100, 100_000])
def test_deepl_takes_a_context_of_any_length(start_chat_app, chat_server, max_characters):
    client = deepl_client(start_chat_app(max_characters=max_characters))
    translation = client.translate_text(HOUSE, target_lang="DE", context="§" * 50_000)
    assert (translation.text, translation.billed_characters) == (HAUS, len(HOUSE))
    assert chat_server.prompts[0].count("§") == min(MAX_CONTEXT, max_characters - len(HOUSE))


def test_deepl_lists_formality_where_it_is_heeded(chat_gateway, chat_server):
    http = chat_gateway(model=[chat_server.entry(languages="=en:de+pt"), T5])
    client = deepl_client(http.base_url)
    targets = {each.code: each.supports_formality for each in client.get_target_languages()}
    assert targets == {"DE": True, "PT-BR": True, "PT-PT": True, "FR": False, "RO": False}
    listed = http.get("/v3/languages?resource=translate_text").json()
    formal = {each["lang"] for each in listed if "formality" in each["features"]}
    assert formal == {"de", "pt", "pt-BR", "pt-PT"}
    with pytest.raises(deepl.DeepLException, match="'formality' is not supported") as caught:
        client.translate_text(HOUSE, target_lang="FR", formality="more")
    assert caught.value.http_status_code == 400
