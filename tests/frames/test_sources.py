import os
from pathlib import Path

import pytest

from warmsight import UsageError
from warmsight.frames.sources import find_sources, public_name


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = (
        "a/f10.png a/f9.PNG a/b/gate.mp4 a/notes.txt a/._f9.png c/lwir/1.jpg c/visible/1.jpg d/x.txt [1].png"
    )
    for path in map(Path, names.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["a"], ["a/b/gate.mp4", "a/f9.PNG", "a/f10.png"]),
        (["a/f10.png", "a/*"], ["a/f10.png", "a/b/gate.mp4", "a/f9.PNG"]),
        (["**/*.mp4"], ["a/b/gate.mp4"]),
        (["c"], ["c/lwir/1.jpg"]),
        (["[1].png", "gone.png"], ["[1].png", "gone.png"]),
    ],
)
def test_folders_and_patterns_give_each_frame_once_in_order(given, expected):
    assert [source.name for source in find_sources(given)] == expected


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        ("0", "live"),
        ("/dev/video2", "live"),
        ("RTSP://127.0.0.1/a", "live"),
        ("http://127.0.0.1/a.mp4", "download"),
    ],
)
def test_cameras_and_addresses_are_told_from_files(given, kind):
    assert find_sources([given])[0].kind == kind


@pytest.mark.parametrize(
    "given", [["gone.png"], ["d"], ["*.tiff"], ["0", "a"], ["rtps://me:secret@127.0.0.1/a"]]
)
def test_a_wrong_call_is_refused(given):
    with pytest.raises(UsageError) as refusal:
        find_sources(given)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://me:secret@127.0.0.1:554/live", "rtsp://127.0.0.1:554/live"),
        ("rtsp://me:se@c/r#et@127.0.0.1/live", "rtsp://127.0.0.1/live"),
        ("http://127.0.0.1/video.cgi?user=me&pwd=secret", "http://127.0.0.1/video.cgi"),
        ("http://127.0.0.1/video.cgi?pwd=top@secret", "http://camera"),
        ("rtsp://127.0.0.1/user=me_password=secret_channel=1", "rtsp://127.0.0.1"),
        ("rtsp:/me:secret@127.0.0.1/live", "rtsp://127.0.0.1/live"),
        ("me:secret@127.0.0.1/live", "127.0.0.1/live"),
    ],
)
def test_passwords_are_left_out_of_names(address, name):
    assert public_name(address) == name


def test_a_closed_folder_does_not_stop_the_rest(monkeypatch):
    def scandir(path, real=os.scandir):
        if path == "a/b":
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert [source.name for source in find_sources(["a"])] == ["a/f9.PNG", "a/f10.png", "a/b"]


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("rtsp://me:top@secret@127.0.0.1/live", "%40"),
        ("rtsp://me:top#secret@127.0.0.1/live", "%23"),
        ("rtsp://me:12#a=secret@127.0.0.1/live", "%23"),
        ("rtsp://me:top@secret#1@127.0.0.1/live", "%23"),
        ("rtsp://me:12/secret@127.0.0.1/live", "%2F"),
        ("http://me:secret?1@127.0.0.1/a.mp4", "%3F"),
        ("rtsp://me:secret?a=b@127.0.0.1/live", "USER:PASSWORD@HOST"),
        ("rtsp://me:secret/live", "USER:PASSWORD@HOST"),
        ("rtsps:///live", "USER:PASSWORD@HOST"),
        ("srt://127.0.0.1:9000?passphrase=secret", "must start with one of rtsp"),
    ],
)
def test_an_address_that_would_be_misread_is_refused(address, advice):
    with pytest.raises(UsageError, match=advice) as refusal:
        find_sources([address])
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://me:top%40%23[secret@127.0.0.1:554/live",
        "rtsp://[::1]:554/live",
        "http://127.0.0.1:8080/video.cgi?pwd=top@secret",
        "http://127.0.0.1/gate@2x.mp4",
        "udp://@:5000",
    ],
)
def test_a_clear_address_is_left_as_it_is(address):
    assert find_sources([address])[0].location == address


def test_a_drones_colour_files_are_passed_over_only_beside_thermal_ones(tmp_path):
    thermal, colour = "DJI_20260105101501_0001_T.JPG", ["DJI_20260105101502_0001_W.JPG", "dji_0002_z.jpg"]
    (card := tmp_path / "card").mkdir()
    for name in colour:
        (card / name).touch()
    assert len(find_sources([card])) == 2
    (card / thermal).touch()
    assert [Path(source.name).name for source in find_sources([card])] == [thermal]
    assert len(find_sources([card / colour[0]])) == 1
