import pytest

from tolka.cluster.deployments.edition import may_take_over
from tolka.cluster.secret_settings import with_current_secrets
from tolka.settings import load_settings

ALL = ("gateway", "encoder", "decoder")


@pytest.mark.parametrize(
    ("old", "new", "may"),
    [
        ((), ["encoder"], True),  # a first start, or a successor to one that died
        (ALL, ["encoder"], False),
        (ALL, ["encoder", "gateway"], False),
        (ALL, ["encoder", "decoder"], False),
        (ALL, ALL, True),
        (["gateway", "encoder"], ["encoder"], True),  # the old edition cannot serve anyway
    ],
)
def test_a_new_encoder_replaces_the_old_only_once_its_edition_is_complete(old, new, may):
    editions = {"old": old, "new": new}
    replicas = [{"edition": key, "deployment": name} for key in editions for name in editions[key]]
    assert may_take_over("new", replicas) == may


@pytest.mark.parametrize(
    ("built_with", "given", "variable", "in_force"),
    [
        ("old", set(), "new,other", ["new", "other"]),
        (None, set(), "new", ["new"]),
        ("old", set(), "", ["old"]),
        ("old", {"api_keys"}, "new", ["old"]),
    ],
)
def test_a_gateway_takes_its_own_keys_over_those_of_the_build(
    monkeypatch, built_with, given, variable, in_force
):
    built = load_settings(api_keys=built_with, beam_size=2)
    monkeypatch.setenv("TOLKA_API_KEYS", variable)
    monkeypatch.setenv("TOLKA_BEAM_SIZE", "3")
    assert with_current_secrets(built, given) == built.model_copy(update={"api_keys": in_force})
