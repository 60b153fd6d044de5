import json
import subprocess
import sys
from collections import Counter

import cv2

from warmsight.frames.generated_scene import generate_scene
from warmsight.frames.video import read_video

DETECT = [sys.executable, "-m", "warmsight", "detect"]


def test_people_are_tracked_and_drawn(data, tmp_path):
    clip = data / "camel-video" / "val" / "seq16.mp4"
    done = subprocess.run([*DETECT, clip, "--track", "--draw", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    frames = [json.loads(line) for line in done.stdout.splitlines()]
    ((_, longest_track),) = Counter(
        each["track"] for frame in frames for each in frame["people"]
    ).most_common(1)
    assert longest_track > 20
    counts = [sum(1 for _ in read_video(str(video), video.name)) for video in (clip, tmp_path / clip.name)]
    assert counts == [len(frames)] * 2


def test_opencv_adds_nothing_to_the_message_about_a_bad_file(tmp_path):
    content = cv2.imencode(".bmp", generate_scene()[0])[1].tobytes()
    (tmp_path / "cut.bmp").write_bytes(content[: len(content) // 2])
    done = subprocess.run([*DETECT, "cut.bmp"], cwd=tmp_path, capture_output=True, text=True)
    assert [line.split(":")[0] for line in done.stderr.splitlines() if line] == ["error", "frames"]
