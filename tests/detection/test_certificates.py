import ssl
import subprocess
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from warmsight import InputError

NOT_AN_ISSUER = "-addext basicConstraints=CA:FALSE"
ISSUED = f"-CA issuer.pem -CAkey key.pem {NOT_AN_ISSUER}"
CERTIFICATES = {
    "issuer": "-subj /CN=issuer",
    "self-signed": f"-subj /CN=camera {NOT_AN_ISSUER}",
    "namesake": f"-subj /CN=camera {NOT_AN_ISSUER} -newkey rsa:2048 -keyout other-key.pem",
    "issued": f"-subj /CN=gate {ISSUED} -addext subjectAltName=IP:127.0.0.1",
    "issued-to-another": f"-subj /CN=yard {ISSUED} -addext subjectAltName=DNS:yard.example",
    "nameless": "-subj /CN=192.0.2.10",
}


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    run(["openssl", "genrsa", "-out", "key.pem", "2048"])
    for name, arguments in CERTIFICATES.items():
        key = "" if "-newkey" in arguments else "-key key.pem"
        run(f"openssl req -x509 -nodes {key} {arguments} -out {name}.pem".split())
    return lambda name: folder / f"{name}.pem"


@pytest.fixture
def serve(footage, pem):
    """Serves the footage over HTTPS with a certificate. Gives the video's address and the requests."""
    servers, requests = [], []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    def start(name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem(name), pem("key"))
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.handle_error = lambda *_: None  # a client that only looks at the certificate hangs up
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"https://me:secret@127.0.0.1:{server.server_port}/gate.mp4", requests

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    ("shown", "trusted"),
    [("self-signed", "self-signed"), ("issued", "issuer"), ("issued-to-another", "issued-to-another")],
)
def test_a_cameras_own_certificate_or_its_issuers_is_trusted(shown, trusted, serve, pem, detect):
    result = detect(serve(shown)[0], "--certificate", pem(trusted))
    assert (result.status, result.out.count("\n")) == (0, 20), result.err


def test_the_systems_authorities_are_trusted(serve, pem, detect, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(pem("issuer")))
    assert detect(serve("issued")[0]).status == 0


@pytest.mark.parametrize(
    ("shown", "trusted", "cause"),
    [
        ("self-signed", None, "signed certificate; to trust this camera, give its certificate with --cert"),
        ("issued", None, "unable to get local issuer"),
        ("self-signed", "namesake", "signed certificate"),
        ("issued-to-another", "issuer", "not valid for '127.0.0.1'"),
        ("nameless", "nameless", "holds no host name"),
    ],
)
def test_any_other_gets_no_request_and_the_cause_is_named(shown, trusted, cause, serve, pem, detect):
    address, requests = serve(shown)
    result = detect(address, *(["--certificate", pem(trusted)] if trusted else []))
    assert (result.status, requests) == (1, [])
    assert cause in result.err and "secret" not in result.err


def test_encrypted_rtsp_is_checked_too(start_camera, pem, figures, window_detector):
    camera = start_camera(lambda _: figures(10), tls=(pem("self-signed"), pem("key")))
    with pytest.raises(InputError, match=r"not trusted: self.signed"):
        next(window_detector.stream(camera.encrypted_address))
    with closing(window_detector.stream(camera.encrypted_address, certificate=pem("self-signed"))) as stream:
        assert len(next(stream)[1]) == 1


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("rtsps://127.0.0.1/camera", "gone", "No such file"),
        ("rtsps://127.0.0.1/camera", "key", "no certificate in PEM"),
        ("rtsp://127.0.0.1/camera", "issuer", "needs an encrypted address"),
    ],
)
def test_a_certificate_that_cannot_serve_changes_nothing(source, name, message, pem, detect, footage):
    (footage / "people.jsonl").write_text("earlier\n")
    result = detect(source, "--certificate", pem(name), "--out", "people.jsonl")
    assert result.status == 2 and message in result.err
    assert [path.read_text() for path in footage.glob("*people*")] == ["earlier\n"]
