"""Listening for detection calls."""

import ipaddress
import logging
import socket
from typing import Any

import waitress

from warmsight.errors import UsageError
from warmsight.serving.deepstack import PATH, DetectionApi

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 16_000_000


def listen(host: str, port: int, has_key: bool) -> socket.socket:
    """Without a key, only on loopback."""
    try:
        # IPv4 first, as clients that are given `localhost` or an address all reach that.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not has_key and not ipaddress.ip_address(address[0]).is_loopback:
            raise UsageError(f"other machines can reach {host}, so it needs a key; set WARMSIGHT_API_KEY")
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot listen on {host}, port {port}: {error.args[-1]}") from None


def create_server(api: DetectionApi, listener: socket.socket, workers: int) -> Any:
    """Waitress's server: `run` answers until Ctrl-C. It refuses a large body by its stated length."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no fault
    server = waitress.create_server(
        api, sockets=[listener], threads=workers, max_request_body_size=MAX_BODY_BYTES, ident="warmsight"
    )
    host, port = listener.getsockname()[:2]
    log.info("listening at http://%s:%d%s", f"[{host}]" if ":" in host else host, port, PATH)
    return server
