"""Make the inputs that the given words name, in the current folder, from frames that no model trained on."""

import shutil
import sys
import tarfile
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from fixed_cameras import SIZE, busy_camera, quiet_camera

from warmsight.frames import prepare_frame
from warmsight.training.augment.sensor import through_jpeg
from warmsight.training.export.packaging import export, package
from warmsight.training.tasks import TASKS, load_recipe


def make_frames(data: Path) -> None:
    files = sorted((data / "kaist/sample").rglob("*.jpg"))
    frames = [prepare_frame(file) for file in files[::2]]
    np.save("grey.npy", frames)
    np.save("small.npy", [cv2.resize(frame, (160, 120), interpolation=cv2.INTER_AREA) for frame in frames])
    np.save("large.npy", [cv2.resize(frame, (1280, 1024)) for frame in frames])
    np.save("colour.npy", [cv2.applyColorMap(frame, cv2.COLORMAP_INFERNO) for frame in frames])
    for name, size in [("jet", (640, 512)), ("small-jet", (320, 256))]:
        painted = [cv2.applyColorMap(cv2.resize(frame, size), cv2.COLORMAP_JET) for frame in frames]
        np.save(f"{name}.npy", [through_jpeg(picture, 90) for picture in painted])
    np.save(
        "raw.npy",
        [cv2.imread(file, cv2.IMREAD_UNCHANGED) for file in (data / "formats/raw16").glob("*.tiff")],
    )
    for count in (100, 1000, 10000):
        Path(f"jpegs-{count}").mkdir(exist_ok=True)
        for index in range(count):
            shutil.copyfile(files[index % len(files)], f"jpegs-{count}/{index}.jpg")
    with av.open("clip.mp4", "w") as clip:
        video = clip.add_stream("libx264", rate=25, width=640, height=512)
        for index in range(300):
            panned = np.roll(frames[index // 25], index % 25 * 2, axis=1)
            clip.mux(video.encode(av.VideoFrame.from_ndarray(panned, "gray")))
        clip.mux(video.encode())


def make_long_video(data: Path) -> None:
    """Five minutes of a busy camera at 25 frames a second: one encoded clip, repeated."""
    with av.open("busy.mp4", "w") as clip:
        video = clip.add_stream("libx264", 25, {"preset": "veryfast", "bf": "0"})
        video.codec_context.width, video.codec_context.height = SIZE
        for grey in busy_camera(data):
            clip.mux(video.encode(av.VideoFrame.from_ndarray(grey, "gray")))
        clip.mux(video.encode())
    with av.open("busy.mp4") as clip, av.open("five-minutes.mp4", "w") as repeated:
        video = repeated.add_stream_from_template(clip.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in clip.demux() if packet.size]
        for index, (content, is_keyframe) in enumerate(islice(cycle(packets), 5 * 60 * 25)):
            packet = av.Packet(content)
            packet.stream, packet.is_keyframe, packet.time_base = video, is_keyframe, Fraction(1, 25)
            packet.pts = packet.dts = index
            repeated.mux(packet)


def make_paper_pipeline() -> None:
    """The full-size networks with random weights, which take as long as trained ones."""
    for name, changes in [("r3net", {}), ("faster-rcnn", {"input": "fused", "saliency_from": "r3net.zip"})]:
        recipe = load_recipe(name, changes)
        task = TASKS[recipe.network](recipe)
        package(task, task.build_network(pretrained=False), {}, [], None).save_archive(Path(f"{name}.zip"))
    Path("faster-rcnn.zip").rename("paper.zip")


if __name__ == "__main__":
    data, words = Path(sys.argv[1]), sys.argv[2:]
    if not Path("clip.mp4").exists():
        make_frames(data)
    if "quiet.npy" in words and not Path("quiet.npy").exists():
        np.save("quiet.npy", quiet_camera(data, passages=1)[0])
    if "busy.npy" in words and not Path("busy.npy").exists():
        np.save("busy.npy", busy_camera(data))
    if "five-minutes.mp4" in words and not Path("five-minutes.mp4").exists():
        make_long_video(data)
    if "kaist" in words and not Path("kaist").exists():
        with tarfile.open(data / "kaist/all-labels-xml.tar.xz") as archive:
            archive.extractall("kaist", filter="data")
    if "network" in words and not Path("int8.onnx").exists():
        export("default", "fp32.onnx", precision="fp32")
        export("default", "int8.onnx", precision="int8", calibrate=[data / "msrs"])
    if "paper.zip" in words and not Path("paper.zip").exists():
        make_paper_pipeline()
