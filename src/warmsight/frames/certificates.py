"""Checking who answers at an encrypted address. FFmpeg does the check, but never says why it failed."""

import re
import socket
import ssl
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import certifi

from warmsight.errors import UsageError
from warmsight.frames.addresses import TLS_PORTS, host_and_port

IP_ADDRESS = re.compile(r"[\d.]+")
HANDSHAKE_TIMEOUT = 5.0


def check_certificate_file(certificate: Path) -> None:
    try:
        ssl.create_default_context(cafile=certificate)
    except OSError as error:
        reason = "it holds no certificate in PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"{certificate} cannot be trusted: {reason}") from None


def tls_options(address: str, certificate: Path | None) -> dict[str, str]:
    """FFmpeg's options. They go to plain addresses too, which may redirect to encrypted ones."""
    options = {"tls_verify": "1", "ca_file": _authorities(certificate)}
    if names := _names_if_own(address, certificate):
        options["verifyhost"] = names[0]  # a camera's own certificate seldom names its address
    return options


def certificate_problem(address: str, certificate: Path | None) -> str | None:
    """Why the certificate at an address was refused, if that is what went wrong."""
    if (names := _names_if_own(address, certificate)) is not None:
        return None if names else "its certificate holds no host name; make a new one that does"
    try:
        _handshake(address, certificate, check_name=True)
    except ssl.SSLCertVerificationError as error:
        advice = "" if certificate else "; to trust this camera, give its certificate with --certificate FILE"
        return f"its certificate is not trusted: {error.verify_message.rstrip('.')}{advice}"
    except OSError:
        pass
    return None


def _authorities(certificate: Path | None) -> str:
    # PyAV's wheels look for the system's list only where Red Hat keeps it.
    return str(certificate or ssl.get_default_verify_paths().cafile or certifi.where())


def _names_if_own(address: str, certificate: Path | None) -> list[str] | None:
    """The names in the server's certificate that FFmpeg can check, if the file holds that very one."""
    if certificate is None:
        return None
    with suppress(OSError):
        shown, fields = _handshake(address, certificate, check_name=False)
        if shown and _compact(ssl.DER_cert_to_PEM_cert(shown)) in _compact(certificate.read_text("latin-1")):
            entries = [*fields.get("subjectAltName", ()), *chain.from_iterable(fields["subject"])]
            return [
                name
                for kind, name in entries
                if kind == "IP Address" or (kind in ("DNS", "commonName") and not IP_ADDRESS.fullmatch(name))
            ]
    return None


def _compact(pem: str) -> str:
    return "".join(pem.split())


def _handshake(address: str, certificate: Path | None, check_name: bool) -> tuple[bytes | None, Any]:
    """The server's verified certificate, as DER and as fields; None for a plain address."""
    scheme = address.partition("://")[0]
    if scheme not in TLS_PORTS:
        return None, {}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(_authorities(certificate))
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a camera's own needs no issuer
    context.check_hostname = check_name
    host, port = host_and_port(address)
    with (
        socket.create_connection((host, port or TLS_PORTS[scheme]), HANDSHAKE_TIMEOUT) as plain,
        context.wrap_socket(plain, server_hostname=host) as encrypted,
    ):
        return encrypted.getpeercert(binary_form=True), encrypted.getpeercert()
