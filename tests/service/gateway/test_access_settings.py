"""What the settings say about hosts and owners."""

from hashlib import sha256

import pytest

from tolka.errors import TolkaError
from tolka.settings import load_settings
from tolka.store.keys import KeyStore, digest, owner_aliases


def id_of(key):
    return sha256(key.encode()).hexdigest()[:32]


@pytest.mark.parametrize(
    ("host", "allowed", "expected"),
    [
        ("127.0.0.1", "", True),
        ("::1", "", True),
        ("localhost", "[::1]:8000", True),
        ("0.0.0.0", "LocalHost,127.0.0.1:9000", True),
        ("0.0.0.0", "", False),
        ("0.0.0.0", "localhost,tolka", False),
        ("127.0.0.1", "tolka.example", False),
        ("127.0.0.1", "*", False),
    ],
)
def test_whether_a_service_answers_to_loopback_names_alone(host, allowed, expected):
    assert load_settings(host=host, allowed_hosts=allowed).is_loopback_only is expected


@pytest.mark.parametrize("entry", ["https://tolka.example", "*.example", "tolka.example/", "::1"])
def test_an_allowed_host_that_could_never_match_is_refused(entry):
    with pytest.raises(TolkaError, match="expected a host"):
        load_settings(allowed_hosts=entry)


@pytest.mark.parametrize(
    ("replaced", "first", "aliases"),
    [
        ([], "new", []),
        ([":new"], "new", ["anyone"]),
        (["old:new"], "old", [id_of("new")]),
        ([":new", "old:new"], "old", ["anyone", id_of("new")]),
        ([":old", "old:mid", "mid:new"], "old", ["anyone", id_of("mid"), id_of("new")]),
    ],
)
def test_what_a_key_owns(replaced, first, aliases):
    keys = ["new", "other"]
    settings = load_settings(api_keys=keys, replaced_keys=replaced)
    assert KeyStore(None, settings).find(digest("new")).key_id == id_of(first)
    assert owner_aliases(keys, replaced) == {id_of(first): sorted(aliases), id_of("other"): []}


def test_a_clients_key_cannot_be_the_admin_key():
    with pytest.raises(TolkaError, match="could manage all keys"):
        load_settings(api_keys="one,two", admin_key="two")


def test_what_was_stored_without_keys_cannot_go_to_a_mistyped_key():
    with pytest.raises(TolkaError, match="OLD:NEW"):
        load_settings(api_keys=["new"], replaced_keys=[":typo"])
