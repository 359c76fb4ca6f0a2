"""A program written against the first release (c55e811) works, and what it stored opens.

The lists here may grow, and never shrink. This file imports only public names, and passes on
that release too, so no change to Tolka's insides is a reason to edit it.
"""

import ast
import base64
import dataclasses
import inspect
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import tokenizers
import torch
from prometheus_client.parser import text_string_to_metric_families
from safetensors.torch import load_file

import tolka
from tolka_model.checkpoints.saving import save_checkpoint
from tolka_model.transformer.model import Transformer
from tolka_model.transformer.spec import Spec

RELEASED = Path(__file__).parent / "released"
MODEL = RELEASED / "model"
HOUSE = "The house is small."


def connect(url, key="any"):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=120)


@pytest.fixture(scope="module")
def http(running_app):
    """A gateway of its own, as these tests leave glossaries behind."""
    with running_app() as url, connect(url) as client:
        yield client


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TOLKA_")]:
        monkeypatch.delenv(name)


def field_paths(value, path=""):
    """`{"a": [{"b": 1}]}` has `a` and `a[].b`."""
    if isinstance(value, list):
        return {found for item in value for found in field_paths(item, f"{path}[]")}
    if not isinstance(value, dict):
        return set()
    named = {f"{path}.{name}".lstrip("."): item for name, item in value.items()}
    return set(named).union(*(field_paths(item, name) for name, item in named.items()))


def under(path, names):
    return " ".join(f"{path}.{name}" for name in names.split()) + " "


# Routes, and the fields of their requests and replies. ID stands for a stored glossary's.

PAIR = {"source_lang": "en", "target_lang": "de"}
DICTIONARY = PAIR | {"entries": "house\tPalast", "entries_format": "tsv"}
V3_GLOSSARY = {"name": "Terms", "dictionaries": [DICTIONARY]}
OPTIONS = PAIR | {
    **{"format": "text", "beam_size": 2, "length_penalty": 0.5, "glossary": {"small": "winzig"}},
    **{"glossary_id": "ID", "stream": False, "cache": False, "raw": False},
    "model": "google-t5/t5-small",
}
NATIVE = OPTIONS | {"text": HOUSE, "alternatives": 1, "alignment": True}
LIBRE = {"q": HOUSE, "source": "auto", "target": "de", "format": "text", "alternatives": 1}
DEEPL = PAIR | {
    **{"text": [HOUSE], "tag_handling": "xml", "split_sentences": "nonewlines", "context": "Homes"},
    **{"ignore_tags": ["a"], "splitting_tags": ["b"], "non_splitting_tags": ["c"]},
    **{"glossary_id": "ID", "glossary_ids": [], "model_type": "latency_optimized"},
    **{"formality": "prefer_more", "style_id": None, "custom_instructions": []},
    "translation_memory_id": None,
}

TRANSLATIONS = (
    under("translations[]", "text source_lang target_lang models warnings alternatives")
    + under("translations[].alignment[]", "source target weight")
    + under("usage", "characters source_tokens target_tokens")
)
DETECTIONS = "[].language [].confidence"
FRONTEND = (
    "charLimit frontendTimeout apiKeys keyRequired suggestions filesTranslation "
    "supportedFilesFormat " + under("language", "source.code source.name target.code target.name")
)
DEEPL_TRANSLATIONS = under("translations[]", "text detected_source_language billed_characters")
V2_LANGUAGES = "[].language [].name [].supports_formality"
V3_LANGUAGES = under("[]", "lang name usable_as_source usable_as_target status features.glossary")
SIZE = "source_lang target_lang entry_count"
V2_INFO = f"glossary_id name creation_time ready {SIZE}"
V3_INFO = "glossary_id name creation_time " + under("dictionaries[]", SIZE)

ROUTES = [  # the route, its request, its status, and the fields of its reply
    ("POST /translate", NATIVE, 200, TRANSLATIONS),
    ("POST /detect", {"text": HOUSE}, 200, DETECTIONS),
    ("GET /languages", {}, 200, "[].code [].name [].targets"),
    ("GET /healthz", {}, 200, "status"),
    ("GET /readyz", {}, 200, "status"),
    ("GET /status", {}, 200, under("gateway", "requests queued_characters redis")),
    ("GET /metrics", {}, 200, ""),
    ("GET /openapi.json", {}, 200, "paths"),
    ("GET /docs", {}, 200, ""),
    ("GET /", {}, 200, ""),
    ("HEAD /", {}, 200, ""),
    (
        "POST /translate",
        LIBRE | {"api_key": "any"},
        200,
        "translatedText alternatives " + under("detectedLanguage", "language confidence"),
    ),
    ("POST /detect", {"q": HOUSE, "api_key": "any"}, 200, DETECTIONS),
    ("GET /health", {}, 200, "status"),
    ("GET /frontend/settings", {}, 200, FRONTEND),
    ("POST /v2/translate", DEEPL, 200, DEEPL_TRANSLATIONS + "translations[].model_type_used"),
    ("GET /v2/translate?text=Hello&target_lang=DE", {}, 200, DEEPL_TRANSLATIONS),
    ("GET /v2/languages?type=target", {}, 200, V2_LANGUAGES),
    ("POST /v2/languages", {"type": "target"}, 200, V2_LANGUAGES),
    ("GET /v3/languages?resource=translate_text", {}, 200, V3_LANGUAGES),
    ("GET /v2/glossary-language-pairs", {}, 200, under("supported_languages[]", " ".join(PAIR))),
    ("GET /v2/usage", {}, 200, "character_count character_limit"),
    ("POST /v2/usage", {}, 200, "character_count character_limit"),
    ("POST /v2/glossaries", DICTIONARY | {"name": "Terms"}, 201, V2_INFO),
    ("GET /v2/glossaries", {}, 200, under("glossaries[]", V2_INFO)),
    ("GET /v2/glossaries/ID", {}, 200, V2_INFO),
    ("GET /v2/glossaries/ID/entries", {}, 200, ""),
    ("DELETE /v2/glossaries/ID", {}, 204, ""),
    ("POST /v3/glossaries", V3_GLOSSARY, 201, V3_INFO),
    ("GET /v3/glossaries", {}, 200, under("glossaries[]", V3_INFO)),
    ("GET /v3/glossaries/ID", {}, 200, V3_INFO),
    ("PATCH /v3/glossaries/ID", V3_GLOSSARY, 200, V3_INFO),
    ("DELETE /v3/glossaries/ID", {}, 204, ""),
    (
        "GET /v3/glossaries/ID/entries?source_lang=en&target_lang=de",
        {},
        200,
        under("dictionaries[]", " ".join(DICTIONARY)),
    ),
    ("PUT /v3/glossaries/ID/dictionaries", DICTIONARY, 200, SIZE),
    ("DELETE /v3/glossaries/ID/dictionaries?source_lang=en&target_lang=de", {}, 204, ""),
]


@pytest.fixture
def glossary_id(http):
    return http.post("/v3/glossaries", json=V3_GLOSSARY).json()["glossary_id"]


@pytest.mark.parametrize(("route", "body", "status", "fields"), ROUTES, ids=[r[0] for r in ROUTES])
def test_a_route_takes_and_gives_its_fields(http, glossary_id, route, body, status, fields):
    method, path = route.replace("ID", glossary_id).split()
    body = {name: glossary_id if value == "ID" else value for name, value in body.items()}
    reply = http.request(method, path, json=body or None)
    assert reply.status_code == status, reply.text
    assert reply.headers["X-Request-ID"]
    if fields:
        assert set(fields.split()) - field_paths(reply.json()) == set()
    for (
        name
    ) in body:  # a dialect ignores a field that it does not know, and checks one that it does
        refusal = http.request(method, path, json=body | {name: [[0]]})
        assert (refusal.status_code, name in refusal.text) == (400, True), name


@pytest.mark.parametrize("path", ["/translate_file", "/suggest", "/v2/document", "/v2/document/1"])
def test_a_route_that_may_be_off_refuses_an_empty_request(http, path):
    reply = http.post(path)
    assert reply.status_code in (400, 403), reply.text
    assert reply.json()["message" if path.startswith("/v2/") else "error"]


def events(reply):
    """The data of the last event of each name."""
    lines = reply.raise_for_status().text.splitlines()
    names = [line.removeprefix("event: ") for line in lines if line.startswith("event: ")]
    data = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    return dict(zip(names, data, strict=True))


def test_a_stream_has_its_events(http):
    found = events(http.post("/translate", json=PAIR | {"text": HOUSE, "stream": True}))
    expected = "delta.index delta.text result.translations[].text result.usage.characters"
    assert set(expected.split()) <= field_paths(found)


def test_the_file_route_takes_and_gives_its_fields(http, glossary_id):
    fields = OPTIONS | {"glossary": "{}", "glossary_id": glossary_id}
    upload = {"file": ("a.txt", HOUSE)}
    reply = http.post("/translate/file", data=fields, files=upload)
    assert "Palast" in reply.text
    assert "a.de.txt" in reply.headers["Content-Disposition"]
    found = events(http.post("/translate/file", data=fields | {"stream": True}, files=upload))
    assert {"progress.done", "progress.total", "result.warnings"} <= field_paths(found)
    assert base64.b64decode(found["result"]["content"]) == reply.content


@pytest.mark.parametrize("format", ["text", "html", "xml", "markdown"])
def test_a_format_is_taken(http, format):
    assert "Haus" in http.post("/translate", json=PAIR | {"text": HOUSE, "format": format}).text


FILES = {
    "txt md markdown html htm": HOUSE,
    "srt": f"1\n00:00:01,000 --> 00:00:02,000\n{HOUSE}\n",
    "vtt": f"WEBVTT\n\n00:01.000 --> 00:02.000\n{HOUSE}\n",
    "po pot": f'msgid "{HOUSE}"\nmsgstr ""\n',
    "json": f'["{HOUSE}"]',
}


@pytest.mark.parametrize("extensions", FILES)
def test_a_kind_of_file_is_taken(http, extensions):
    for extension in extensions.split():
        assert "Haus" in http.post(**file(f"a.{extension}", FILES[extensions])).text


# Error and warning codes.


def text(**fields):
    return {"url": "/translate", "json": PAIR | {"text": HOUSE} | fields}


def file(name, content):
    return {"url": "/translate/file", "data": PAIR, "files": {"file": (name, content)}}


def body(content_type, content):
    return {"url": "/translate", "headers": {"Content-Type": content_type}, "content": content}


LIMITS = {
    **{"max_body_bytes": 5000, "max_file_bytes": 1000, "max_texts": 2, "max_characters": 100},
    **{"max_glossary_entries": 1, "max_beams": 2, "api_keys": ["any"]},
}
ERRORS = {  # under those limits
    "invalid_json": (400, body("application/json", "{")),
    "invalid_form": (400, body("multipart/form-data", "a")),
    "wrong_content_type": (400, body("text/plain", "a")),
    "unknown_field": (400, text(no_such_field=1)),
    "invalid_request": (400, text(text=1)),
    "too_many_beams": (400, text(beam_size=3)),
    "unsupported_language": (400, text(target_lang="tlh")),
    "unknown_model": (400, text(model="none")),
    "unsupported_format": (400, file("a.exe", HOUSE)),
    "bad_encoding": (400, file("a.txt", b"ab\0")),
    "bad_document": (400, file("a.json", "{")),
    "too_deep": (400, file("a.json", "[" * 200 + "]" * 200)),
    "missing_key": (401, text() | {"headers": {"Authorization": ""}}),
    "invalid_key": (401, text() | {"headers": {"Authorization": "Bearer wrong"}}),
    "unknown_glossary": (404, text(glossary_id="none")),
    "not_found": (404, {"url": "/no/such/route"}),
    "method_not_allowed": (405, {"url": "/languages"}),
    "body_too_large": (413, text(text="a" * 5001)),
    "file_too_large": (413, file("a.txt", "a" * 1001)),
    "too_many_texts": (413, text(text=["a"] * 3)),
    "too_many_characters": (413, text(text="a" * 101)),
    "glossary_too_large": (413, text(glossary={"a": "b", "c": "d"})),
}
# These take a failure, or a model that goes wrong, which the tests of each part bring about.
OTHER_CODES = """
    body_timeout too_large segment_too_long internal_error engine_failed overloaded not_ready
    deadline_exceeded glossary_mismatch glossaries_unavailable glossaries_unsafe glossary_too_new
    bad_glossary bad_model bad_reply bad_url closed unreachable
    truncated repetition number_changed implausible_length untranslated unreadable_word
    unwritable_word protected_span_moved tag_misplaced
"""


def test_errors_have_their_codes_and_statuses(start_app):
    with connect(start_app(**LIMITS)) as http:
        replies = {code: http.post(**request) for code, (_, request) in ERRORS.items()}
        wrong_key = {"Authorization": "DeepL-Auth-Key wrong"}
        deepl = http.post("/v2/translate", json=DEEPL, headers=wrong_key)
        libre = http.post("/translate", json=LIBRE | {"api_key": "wrong"})
    for code, reply in replies.items():
        assert (reply.status_code, reply.json()["code"]) == (ERRORS[code][0], code)
        assert reply.json()["error"]
    assert (deepl.status_code, "message" in deepl.json()) == (403, True)
    assert (libre.status_code, "error" in libre.json()) == (403, True)


def test_a_rate_limit_has_its_code_and_header(start_app):
    with connect(start_app(requests_per_minute=1)) as http:
        reply = [http.post("/detect", json={"text": HOUSE}) for _ in range(2)][-1]
    assert (reply.status_code, reply.json()["code"]) == (429, "rate_limited")
    assert int(reply.headers["Retry-After"]) > 0


def test_warnings_have_their_codes(http):
    foreign = http.post(**text(text="Это очень маленький дом.", source_lang="auto")).json()
    [warning] = foreign["translations"][0]["warnings"]
    assert (warning["code"], bool(warning["message"])) == ("unsupported_language", True)
    french = 'msgid ""\nmsgstr "Language: fr\\n"\n\nmsgid "house"\nmsgstr "maison"\n'
    assert "language_mismatch" in http.post(**file("a.po", french)).headers["X-Tolka-Warnings"]
    reply = http.post("/v2/translate", json=PAIR | {"text": HOUSE, "context": "Homes"})
    assert "context_ignored" in reply.headers["X-Tolka-Warnings"]


def test_the_other_codes_are_somewhere_in_the_package():
    trees = (ast.parse(path.read_bytes()) for path in Path(tolka.__file__).parent.rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree))
    constants = {node.value for node in nodes if isinstance(node, ast.Constant)}
    assert set(OTHER_CODES.split()) - constants == set()


# Metrics, each with its type and labels. tests/e2e/test_promises.py asks a whole cluster for them.

METRICS = {
    "tolka_requests": ("counter", "route status"),
    "tolka_request_seconds": ("histogram", "route"),
    "tolka_stage_seconds": ("histogram", "stage"),
    "tolka_first_token_seconds": ("histogram", ""),
    "tolka_tokens": ("counter", "side"),
    "tolka_batch_size": ("histogram", "stage"),
    "tolka_queue_depth": ("gauge", "stage"),
    "tolka_running_segments": ("gauge", ""),
    "tolka_kv_blocks": ("gauge", "state"),
    "tolka_cache_lookups": ("counter", "result"),
    "tolka_retries": ("counter", "stage"),
    "tolka_refusals": ("counter", "reason"),
    "tolka_redis_failures": ("counter", ""),
    "tolka_replicas": ("gauge", "deployment"),
    "tolka_replica_starts": ("counter", "deployment"),
}
LABEL_VALUES = {
    "route": "/translate",
    "status": "200",
    "stage": "encoder decoder gateway",
    "side": "source target",
    "result": "hit miss joined",
    "reason": "unauthorized too_large rate_limited overloaded",
    "deployment": "gateway encoder decoder",
}


def check_metrics(scraped, without_series=()):
    families = {family.name: family for family in text_string_to_metric_families(scraped)}
    for name, (kind, labels) in METRICS.items():
        assert families[name].type == kind, name
        assert families[name].samples or name in without_series, name
        assert all(set(labels.split()) <= one.labels.keys() for one in families[name].samples), name
    seen = {
        pair for name in METRICS for one in families[name].samples for pair in one.labels.items()
    }
    listed = {(label, value) for label, values in LABEL_VALUES.items() for value in values.split()}
    assert listed - seen == set()


def test_metrics_have_their_names_and_labels(http):
    http.post(**text()).raise_for_status()
    of_replicas = ("tolka_batch_size", "tolka_kv_blocks", "tolka_replica_starts")
    check_metrics(http.get("/metrics").text, without_series=of_replicas)


# Commands, flags and settings.

MODEL_FLAGS = "--model=a --model=b --languages=en,de --device=cpu --precision=int8 --beam-size=2"
COMMANDS = {
    "serve": "--host=127.0.0.1 --port=1 --gateways=1 --encoders=1:2 --decoders=1:2 --redis-url=a "
    f"--data-dir=a --address=127.0.0.1:1 {MODEL_FLAGS}",
    "translate": f"--to=de --from=en --output=a -o a --raw --url=a --api-key=a {MODEL_FLAGS}",
    "models": "--model=a --languages=en,de --download",
    "status": "--url=a",
    "scale": "decoder=3 encoder=1:4 --address=127.0.0.1:1 --port=1",
}


def run(*arguments, input="", **variables):
    command = [sys.executable, "-m", "tolka", *map(str, arguments)]
    environment = os.environ | variables
    return subprocess.run(command, input=input, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_its_flags(command):
    done = run(command, *COMMANDS[command].split(), "--help")
    assert done.returncode == 0, done.stderr


def test_an_unknown_flag_fails_even_beside_help():
    assert run("status", "--no-such-flag", "--help").returncode != 0


def test_commands_reach_a_service_by_their_variables(start_app, tmp_path):
    url = httpx.URL(start_app(api_keys=["secret"]))
    variables = {"TOLKA_API_KEY": "secret", "TOLKA_HOST": url.host, "TOLKA_PORT": str(url.port)}
    assert run("status", **variables).returncode == 0
    (tmp_path / "a.txt").write_text(HOUSE)
    arguments = tmp_path / "a.txt", "--to", "de", "--url", url
    assert "Haus" in run("translate", *arguments, **variables).stdout


SETTINGS = {  # each with a good value
    **{"model": str(MODEL), "languages": "en,de", "device": "cpu", "precision": "float32"},
    **{"beam_size": 2, "threads": 1, "batch_tokens": 512, "batch_rows": 256, "kv_cache_mb": 64},
    **{"max_body_bytes": 9999, "max_file_bytes": 999, "max_texts": 9, "max_characters": 999},
    **{"max_glossary_entries": 9, "max_beams": 4, "request_timeout": 9.5},
    **{"max_queued_characters": 9999, "api_keys": "a,b", "requests_per_minute": 9},
    **{"characters_per_minute": 999, "cors_origins": "*", "access_log": False},
    **{"redis_url": "redis://127.0.0.1:1", "redis_timeout": 0.5, "cache_ttl": 9, "cache_mb": 9},
    **{"data_dir": "data", "host": "127.0.0.1", "port": 1, "address": "127.0.0.1:1"},
    **{"gateways": 1, "encoders": "1:4", "decoders": 2, "encoder_gpus": 0.5, "decoder_gpus": 0.5},
}
FREE_TEXT = {"model", "languages", "api_keys", "cors_origins", "data_dir", "host", "address"}


def refusal_of(**settings):
    """With one bad setting more, so that nothing is loaded. The message names each bad one."""
    with pytest.raises(tolka.TolkaError) as raised:
        tolka.Translator(no_such_setting=1, **settings)
    assert raised.value.code == "bad_setting"
    assert "no_such_setting" in raised.value.message
    return raised.value.message


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_is_an_argument_and_a_variable(name, monkeypatch):
    usual = refusal_of()
    assert refusal_of(**{name: SETTINGS[name]}) == usual
    monkeypatch.setenv(f"TOLKA_{name.upper()}", str(SETTINGS[name]))
    assert refusal_of() == usual
    if name not in FREE_TEXT:
        monkeypatch.setenv(f"TOLKA_{name.upper()}", "nonsense")
        assert name in refusal_of()


def test_a_serve_config_can_build_the_application():
    from ray.serve import Application  # building starts no Ray

    from tolka.cluster.app import build

    assert isinstance(build({"model": str(MODEL), "beam_size": 2}), Application)
    with pytest.raises(tolka.TolkaError, match="beam_size"):
        build({"beam_size": 0})


# Python's names, each with a function that has its released signature.


def translation(
    text, source_lang, target_lang, models=(), warnings=(), alternatives=None, alignment=None
): ...


METHODS = {
    "translate": lambda self, text, target_lang, *, on_delta=None, **options: ...,
    "translate_file": lambda self, content, filename, target_lang, *, on_progress=None, **more: ...,
    "detect": lambda self, text: ...,
    **dict.fromkeys(["languages", "close", "__enter__"], lambda self: ...),
}
DATACLASSES = {
    "Detection": lambda language, confidence: ...,
    "Language": lambda code, name, targets: ...,
    "Link": lambda source, target, weight: ...,
    "TranslatedFile": lambda content, warnings=(): ...,
    "Translation": translation,
    "TranslationWarning": lambda code, message: ...,
}
NAMES = DATACLASSES | {
    "Client": lambda url, api_key=None, *, timeout=330, patience=60: ...,
    "Client.status": lambda self: ...,
    "Translator": lambda **settings: ...,
    "TolkaError": lambda message, code, status=400, retry_after=None: ...,
    **{f"{owner}.{name}": f for owner in ("Client", "Translator") for name, f in METHODS.items()},
}
SPEC = {
    **{"vocab_size": 37000, "target_vocab_size": None, "encoder_layers": 6, "decoder_layers": 6},
    **{"width": 512, "heads": 8, "head_width": 64, "feed_forward_width": 2048},
    **{"activation": "relu", "gated": False, "bias": True, "output_bias": False, "norm": "layer"},
    **{"norm_epsilon": 1e-5, "norm_first": False, "embedding_norm": False, "final_norm": False},
    **{"positions": "interleaved", "max_positions": 512, "position_offset": 0},
    **{"relative_buckets": 32, "relative_max_distance": 128},
    **{"scale_embeddings": True, "scale_attention": True, "scale_output": False},
}


def check_signature(function, released):
    """Each call that fitted `released` fits `function`, and means the same."""
    signature, old = inspect.signature(function), inspect.signature(released).parameters.values()
    new = list(signature.parameters.values())
    for place, parameter in enumerate(old):
        if parameter.kind == parameter.VAR_KEYWORD:
            assert new[-1].kind == parameter.kind
            continue
        now = signature.parameters[parameter.name]
        assert parameter.default in (parameter.empty, now.default), parameter
        if parameter.kind != parameter.KEYWORD_ONLY:
            assert (new[place].name, now.kind) == (parameter.name, parameter.kind)
    named = (parameter for parameter in old if parameter.kind != parameter.VAR_KEYWORD)
    signature.bind(**{one.name: None for one in named if one.default is one.empty})


@pytest.mark.parametrize("name", NAMES)
def test_a_python_name_takes_its_arguments(name):
    owner, _, method = name.partition(".")
    assert owner in tolka.__all__
    found = getattr(tolka, owner)
    check_signature(getattr(found, method) if method else found, NAMES[name])
    if name in DATACLASSES:
        fields = {field.name for field in dataclasses.fields(found)}
        assert inspect.signature(NAMES[name]).parameters.keys() <= fields


def test_an_error_has_its_attributes():
    error = tolka.TolkaError("a", "b", 429, 2)
    assert (error.message, error.code, error.status, error.retry_after) == ("a", "b", 429, 2)


def test_the_model_names_take_their_arguments():
    assert list(dataclasses.asdict(Spec()).items())[: len(SPEC)] == list(SPEC.items())
    check_signature(Transformer, lambda spec: ...)
    check_signature(Transformer.forward, lambda self, sources, targets: ...)

    def released(
        folder,
        model,
        tokenizer,
        pairs,
        *,
        start_token="<s>",
        end_token="</s>",
        unknown_token="<unk>",
    ): ...

    check_signature(save_checkpoint, released)


def test_python_takes_the_options_of_the_api(app_url):
    options = {"source_lang": "en", "format": "text", "beam_size": 2, "length_penalty": 0.5}
    options |= {"alternatives": 1, "glossary": {}, "alignment": True, "cache": False, "raw": False}
    with tolka.Client(app_url) as client, tolka.Translator(model=str(MODEL)) as translator:
        for either, source in (client, HOUSE), (translator, "three one"):
            result = either.translate(source, "de", **options)
            assert isinstance(result.alignment[0], tolka.Link)
            assert either.translate([source], "de", model=result.models[0], **options) == [result]


# Stored data. released/README.md tells what it is.


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_a_released_model_folder_translates(precision, monkeypatch):
    monkeypatch.setenv("TOLKA_MODEL", str(MODEL))
    with tolka.Translator(precision=precision) as translator:
        results = translator.translate(["three one four", "seven five"], "de", source_lang="en")
    assert [result.text for result in results] == ["drei eins vier", "sieben fünf"]


def test_released_weights_fit_the_transformer_and_can_be_saved_again(tmp_path):
    model = Transformer(Spec(**json.loads((MODEL / "tolka.json").read_text())["spec"]))
    assert not model.load_state_dict(load_file(MODEL / "model.safetensors"), False).unexpected_keys
    tokenizer = tokenizers.Tokenizer.from_file(str(MODEL / "tokenizer.json"))
    source, target = (tokenizer.encode(words).ids for words in ("three one", "drei eins"))
    start, end = map(tokenizer.token_to_id, ["<s>", "</s>"])
    logits = model(torch.tensor([*source, end]), torch.tensor([start, *target]))
    assert logits.argmax(-1).tolist() == [*target, end]

    save_checkpoint(tmp_path, model, tokenizer, pairs=[("en", "de")])
    with tolka.Translator(model=str(tmp_path)) as translator:
        assert translator.translate("three one", "de", source_lang="en").text == "drei eins"


TERMS = {  # by the glossary's name and the target language
    ("Bâtiments", "de"): 'house\tPalast\nsay "hi"\tgrüßen 🙂',
    ("Bâtiments", "fr"): "house\tchâteau",
    ("Private", "de"): "house\tBurg",
}


@pytest.mark.parametrize(("key", "word"), [("", "Palast"), ("released-key", "Burg")])
@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_released_glossaries_open_whole(store, key, word, start_app, request, tmp_path):
    settings = {"api_keys": [key] if key else [], "data_dir": tmp_path}
    if store == "sqlite":
        shutil.copy(RELEASED / "glossaries.sqlite3", tmp_path)
    else:
        server = request.getfixturevalue("redis_server")
        for name, fields in json.loads((RELEASED / "redis_hashes.json").read_bytes()).items():
            server.client.hset(name, mapping=fields)
        settings |= {"redis_url": server.url, "redis_timeout": 60}
    listed = json.loads((RELEASED / "listed_glossaries.json").read_bytes())[store][key]

    with connect(start_app(**settings), key or "any") as http:
        found = http.get("/v3/glossaries").json()["glossaries"]
        for old, new in zip(listed, found, strict=True):
            path = f"/v3/glossaries/{old['glossary_id']}"
            for was, now in zip(old.pop("dictionaries"), new["dictionaries"], strict=True):
                assert was.items() <= now.items()
                pair = {name: was[name] for name in PAIR}
                [stored] = http.get(f"{path}/entries", params=pair).json()["dictionaries"]
                assert stored["entries"] == TERMS[old["name"], was["target_lang"]]
            assert old.items() <= new.items()

        id = listed[0]["glossary_id"]
        assert word in http.post(**text(glossary_id=id)).text
        change = {"dictionaries": [DICTIONARY | {"entries": "house\tHütte"}]}
        http.patch(f"/v3/glossaries/{id}", json=change).raise_for_status()
        assert "Hütte" in http.post(**text(glossary_id=id)).text
