import pytest
from starlette.routing import Router

REQUESTS = [
    ("/translate", {"text": "Hello.", "source_lang": "en", "target_lang": "de"}),
    ("/translate", {"q": "Hello.", "source": "en", "target": "de"}),
    ("/v2/translate", {"text": ["Hello."], "source_lang": "EN", "target_lang": "DE"}),
]


@pytest.mark.parametrize(("path", "fields"), REQUESTS)
def test_each_dialect_translates_without_the_router(http, monkeypatch, path, fields):
    assert http.put(path, json=fields).status_code == 405
    monkeypatch.setattr(Router, "__call__", None)
    assert http.get("/healthz").status_code == 500
    assert http.post(path, json=fields).status_code == 200
