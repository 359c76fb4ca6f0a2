"""How keys and passwords reach the gateways: as variables, since Serve logs its arguments."""

from collections.abc import Set

from tolka.settings import Settings, load_settings

SECRETS = {name for name, field in Settings.model_fields.items() if not field.repr}


def secret_variables(settings: Settings) -> dict[str, str]:
    secrets = {name: getattr(settings, name) for name in SECRETS}
    return {
        f"TOLKA_{name.upper()}": ",".join(value) if isinstance(value, list) else str(value)
        for name, value in secrets.items()
        if value
    }


def with_current_secrets(built: Settings, given: Set[str]) -> Settings:
    """The built settings, with secrets replaced by this process's variables where those are set.

    Serve keeps a build until its config changes, so a revoked key would otherwise stay valid.
    An unset variable keeps the built value, since a gateway without keys lets anyone in.
    """
    from_variables = SECRETS - given
    here = load_settings(**built.model_dump(exclude=from_variables))
    current = {name: value for name in from_variables if (value := getattr(here, name))}
    return built.model_copy(update=current)
