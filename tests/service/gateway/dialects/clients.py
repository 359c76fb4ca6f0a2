"""The real clients. Their default URLs are other people's servers, so each is given ours."""

import deepl
from libretranslatepy import LibreTranslateAPI

HOUSE = "The house is small."
HAUS = "Das Haus ist klein."


def loopback(url):
    assert str(url).startswith("http://127.0.0.1:")
    return str(url)


def deepl_client(url, key="any"):
    return deepl.DeepLClient(key, server_url=loopback(url))


def libre_client(url, key=None):
    return LibreTranslateAPI(loopback(url), key)


def deepl_key(key):
    return {"Authorization": f"DeepL-Auth-Key {key}"}


def new_glossary(http, entries="house\tPalast", key="any", **fields):
    fields = {"name": "Terms", "source_lang": "en", "target_lang": "de", **fields}
    return http.post("/v2/glossaries", json={"entries": entries, **fields}, headers=deepl_key(key))
