"""Refusing a stream's address before anything is sent to it."""

import re
from urllib.parse import urlsplit

from warmsight.errors import UsageError

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "udp", "tcp")
TLS_PORTS = {"rtsps": 322, "rtmps": 443, "https": 443}


def check_address(address: str, name: str) -> None:
    scheme, _, rest = address.partition("://")
    if scheme.lower() not in SCHEMES:
        raise UsageError(f"{name}: an address must start with one of {', '.join(SCHEMES)}, and ://")
    if _has_unescaped_password(rest):
        raise UsageError(
            f"{name}: in a user name or password, write @ as %40, # as %23, / as %2F and ? as %3F; "
            "in a path, write @ as %40"
        )
    try:
        host_and_port(address)
    except ValueError:  # not named, as what stands for the port may be a password
        raise UsageError(f"an address must look like {scheme}://USER:PASSWORD@HOST:PORT/PATH") from None


def host_and_port(address: str) -> tuple[str, int | None]:
    parts = urlsplit("//" + _authority(address.partition("://")[2]).rpartition("@")[2])
    if not parts.netloc:
        raise ValueError("no host")
    return (parts.hostname or "localhost").encode("idna").decode(), parts.port  # udp://:5000 names none


def _has_unescaped_password(rest: str) -> bool:
    """Whether part of a password could be taken for the host, and so be sent to a name server."""
    authority, before_last_at = _authority(rest), rest.rpartition("@")[0]
    if len(before_last_at) < len(authority):
        return authority.count("@") > 1
    in_parameter = re.search(r"[/?].*=", before_last_at) and "#" not in before_last_at
    return "@" in authority or (":" in authority and not in_parameter)


def _authority(rest: str) -> str:
    return re.split(r"[/?#]", rest)[0]
