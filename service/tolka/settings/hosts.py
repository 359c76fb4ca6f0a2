"""Host names, as a `Host` header and `allowed_hosts` give them."""

import re
from ipaddress import ip_address

ANY_HOST = frozenset({"*", "0.0.0.0", "::"})

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?|\*)\.?)(?::\d+)?", re.ASCII)


def host_name(host: str) -> str | None:
    """`Example.org:8000` gives `example.org`, and `[::1]` gives `::1`. None if it is malformed."""
    match = _HOST.fullmatch(host.lower())
    return match and (match[1] or match[2])


def is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return f".{name.lower()}".endswith(".localhost")
