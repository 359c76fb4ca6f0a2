"""Every setting. Each is a `TOLKA_*` variable too, and the common ones are flags."""

from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from tolka.errors import TolkaError, describe_faults
from tolka.settings.cluster import ClusterSettings
from tolka.settings.engine import EngineSettings
from tolka.settings.gateway import GatewaySettings
from tolka.settings.hosts import host_name, is_loopback
from tolka.settings.jobs import JobSettings
from tolka.settings.models import ModelSettings


class Settings(
    ModelSettings, EngineSettings, GatewaySettings, JobSettings, ClusterSettings, BaseSettings
):
    model_config = SettingsConfigDict(env_prefix="TOLKA_", env_ignore_empty=True, extra="forbid")

    @property
    def is_loopback_only(self) -> bool:
        """Whether the service answers to loopback names alone.

        Behind Serve's proxy, a gateway first sets `host` to the proxy's address.
        """
        names = [host_name(host) or host for host in self.allowed_hosts] or [self.host]
        return all(map(is_loopback, names))


def load_settings(**given: Any) -> Settings:
    """The given values over the environment's. None means "not given"."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise TolkaError(f"Bad setting. {describe_faults(error)}", "bad_setting") from None
