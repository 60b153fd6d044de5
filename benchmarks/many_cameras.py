"""`warmsight watch` on many RTSP cameras, two of which keep being killed. Needs Linux and mediamtx.

python benchmarks/many_cameras.py --seconds 600

Each camera sends a generated 640×512 clip at 9 frames a second, in which someone appears all at once, walks
for 8 s, and is then gone for 8 s. The delay runs from sending that first frame to reading the event's line.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np
import yaml
from rtsp_camera import RtspCamera

from warmsight.frames.generated_scene import generate_scene

RATE, CLIP_FRAMES, ARRIVAL = 9, 144, 72
FLAKY = 2  # cameras that are killed in turn
KILL_EVERY, DOWN_FOR = 20, 5  # seconds
WARM_UP = 8  # seconds in which the job starts and connects
LONGEST_DELAY = 4  # seconds; a later event counts as missed


def write_clip(path: Path) -> None:
    scene, boxes = generate_scene()
    people = np.zeros_like(scene)
    for left, top, right, bottom in boxes.astype(int):
        people[top - 3 : bottom + 3, left - 3 : right + 3] = 1
    street = cv2.inpaint(scene, people, 3, cv2.INPAINT_TELEA)
    left, top, right, bottom = boxes[2].astype(int)
    figure, rng = scene[top:bottom, left:right], np.random.default_rng(0)
    with av.open(path, "w") as clip:
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(RATE)}
        video = clip.add_stream("libx264", rate=RATE, width=640, height=512, options=options)
        for index in range(CLIP_FRAMES):
            frame = street.copy()
            if index >= ARRIVAL:
                place = frame[top:bottom, 40 + 7 * (index - ARRIVAL) :][:, : right - left]
                np.copyto(place, figure, where=figure > 120)
            noisy = np.clip(frame + 2 * rng.standard_normal(frame.shape, np.float32), 0, 255).astype(np.uint8)
            clip.mux(video.encode(av.VideoFrame.from_ndarray(noisy, "gray")))
        clip.mux(video.encode())


class ClipCamera(RtspCamera):
    """Sends a clip's packets as they are, round and round, which costs next to nothing."""

    def __init__(self, folder: Path, clip: Path, first_second: int) -> None:
        folder.mkdir()
        super().__init__(folder, picture=None, rate=RATE)
        self._clip, self._first = clip, first_second * RATE
        self.arrivals: list[float] = []  # the clock whenever a person's first frame left

    def _publish(self) -> None:
        with (
            av.open(self._clip) as clip,
            av.open(self.address, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as output,
        ):
            stream = output.add_stream_from_template(clip.streams.video[0])
            contents = [bytes(packet) for packet in clip.demux() if packet.size]
            started = time.monotonic()
            for number in count():
                if self._stopping.wait(started + number / RATE - time.monotonic()):
                    return
                index = (self._first + number) % CLIP_FRAMES
                packet = av.Packet(contents[index])
                packet.stream, packet.time_base = stream, Fraction(1, RATE)
                packet.pts = packet.dts = number
                if index == ARRIVAL:
                    self.arrivals.append(time.monotonic())
                output.mux(packet)
                self._publishing.set()


def usage(process: int) -> tuple[float, float]:
    """Resident megabytes, and processor seconds so far."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, ticks / os.sysconf("SC_CLK_TCK")


def disturb(cameras: list[ClipCamera], process: int, seconds: int) -> tuple[list[tuple[float, float]], int]:
    """Kill and restart the flaky cameras. Gives samples of the usage, and the number of kills."""
    samples, kills, started = [], 0, time.monotonic()
    while (elapsed := time.monotonic() - started) < seconds:
        time.sleep(1)
        samples.append(usage(process))
        if (kills + 0.25) * KILL_EVERY < elapsed < seconds - KILL_EVERY:  # it has time to come back
            camera = cameras[kills % FLAKY]
            camera.kill()
            time.sleep(DOWN_FOR)
            camera.start()
            kills += 1
    return samples, kills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--cameras", type=int, default=8)
    parser.add_argument("--model", default="default")
    given = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_clip(folder / "clip.mp4")
        cameras = {
            f"camera{number}": ClipCamera(folder / str(number), folder / "clip.mp4", 2 * number)
            for number in range(given.cameras)
        }
        for camera in cameras.values():
            camera.start()
            stack.callback(camera.kill)
        sources = {name: {"source": camera.address} for name, camera in cameras.items()}
        (folder / "cameras.yaml").write_text(yaml.safe_dump({"model": given.model, "cameras": sources}))
        command = [sys.executable, "-m", "warmsight", "watch", folder / "cameras.yaml"]
        job = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(job.kill)
        printed: list[tuple[float, dict]] = []
        lines = ((time.monotonic(), json.loads(line)) for line in job.stdout)
        reader = threading.Thread(target=printed.extend, args=[lines])
        reader.start()
        time.sleep(WARM_UP)
        started = time.monotonic()
        samples, kills = disturb(list(cameras.values())[:FLAKY], job.pid, given.seconds)
        ended = time.monotonic()
        job.kill()
        reader.join()
        logged = set((folder / "events/events.jsonl").read_text().splitlines())
    steady = dict(list(cameras.items())[FLAKY:])
    report(steady, printed, (started, ended), samples)
    kinds = Counter(event["type"] for _, event in printed)
    print(
        f"| Cameras killed; reported lost; back | {kills}; {kinds['camera-lost']}; {kinds['camera-back']} |"
    )
    kept = sum(json.dumps(event) in logged for _, event in printed)
    print(f"| Printed lines that the log holds after kill -9 | {kept} of {len(printed)} |")


def report(steady: dict[str, ClipCamera], printed: list, span: tuple[float, float], samples: list) -> None:
    started, ended = span
    delays, visits, stray = [], 0, 0
    for name, camera in steady.items():
        alarms = [clock for clock, event in printed if event["source"] == name and event["end"] is None]
        for arrival in camera.arrivals:
            if started < arrival < ended - LONGEST_DELAY:
                waits = [alarm - arrival for alarm in alarms if 0 < alarm - arrival < CLIP_FRAMES / RATE]
                in_time = [wait for wait in waits if wait < LONGEST_DELAY][:1]
                visits, stray = visits + 1, stray + len(waits) - len(in_time)
                delays += in_time
    memory, seconds = np.array(samples).T
    print("| Measure | Result |\n|---|---:|")
    print(f"| Visits to the steady cameras that got an event | {len(delays)} of {visits} |")
    print(f"| Further events on those cameras | {stray} |")
    print(f"| Delay, median and worst | {np.median(delays):.2f} s, {max(delays):.2f} s |")
    tenth = memory[len(memory) // 10]
    print(
        f"| Memory after a tenth; at the end; most | {tenth:.0f}; {memory[-1]:.0f}; {memory.max():.0f} MB |"
    )
    print(f"| Cores in use | {(seconds[-1] - seconds[0]) / (ended - started):.2f} |")


if __name__ == "__main__":
    main()
