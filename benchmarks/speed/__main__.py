"""Time every feature beside its peer, and print the table of docs/speed.md. Linux only.

python benchmarks/speed PATH/TO/data --peer PATH/TO/PEER/bin/python [--only TEXT]...
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import Call, Command, Contestant, take_turns

Row = tuple[str, Contestant]
Contest = tuple[list[Row], list[Row]]  # ours, and the peers that take turns with them


def contests(data: Path, peer_python: Path) -> Iterator[Contest]:
    def ours(function: str, *arguments: object) -> Call:
        return Call(sys.executable, "ours", function, *arguments)

    def peer(function: str, *arguments: object) -> Call:
        return Call(peer_python, "peer", function, *arguments)

    def warmsight(*arguments: object, turns: int = 3) -> Command:
        return Command(Path(sys.executable).with_name("warmsight"), *arguments, turns=turns)

    def yolo(mode: str, source: str, save: bool = False, turns: int = 1) -> Command:
        settings = ["model=yolo26n.onnx", "imgsz=512,640", "verbose=False", f"project={Path.cwd() / 'out'}"]
        tracker = ["tracker=bytetrack.yaml"] if mode == "track" else []
        program = peer_python.with_name("yolo")
        return Command(program, mode, f"source={source}", f"save={save}", *settings, *tracker, turns=turns)

    def each_model(label: str, *arguments: object) -> list[Row]:
        return [
            (f"{label}, `{model}`", ours("detect", model, *arguments))
            for model in ("default", "fast", "fine", "accurate")
        ]

    def fast(*arguments: object, turns: int = 3) -> Command:
        return warmsight("detect", *arguments, "--model", "fast", turns=turns)

    yield (
        each_model("`Detector`, 640×512 array", "grey.npy"),
        [
            ("Ultralytics' ONNX predict", peer("predict", "grey.npy")),
            ("YOLO26n alone on OpenVINO", peer("openvino")),
            ("the paper's R3Net and Faster R-CNN", ours("detect", "paper.zip", "grey.npy")),
        ],
    )
    for precision in ("fp32", "int8"):
        yield (
            [
                (f"Network alone, {precision}, `{name}`", ours("network", name, precision))
                for name in ("default", "fast")
            ],
            [(f"YOLO26n, ONNX Runtime {precision}", peer("network", precision))],
        )
    for label, name in [
        ("160×120", "small"),
        ("1280×1024", "large"),
        ("16-bit", "raw"),
        ("false-colour", "colour"),
        ("compressed `jet`", "jet"),
        ("320×256 compressed `jet`", "small-jet"),
    ]:
        # The peer takes no counts. On the jet frames it takes twice its usual time, which would flatter us.
        alone = name in ("raw", "jet", "small-jet")
        rival = [] if alone else [("Ultralytics' ONNX predict", peer("predict", f"{name}.npy"))]
        yield [(f"`Detector`, {label} array, `fast`", ours("detect", "fast", f"{name}.npy"))], rival
    for label, frames in [("a quiet camera's 300", "quiet.npy"), ("a busy camera's 200", "busy.npy")]:
        yield (
            [(f"`Detector.stream`, {label} arrays, `default`", ours("camera", frames, "motion"))],
            [
                ("Ultralytics' ONNX predict", peer("predict_all", frames)),
                ("ours with `motion=False`", ours("camera", frames, "single")),
            ],
        )
    yield [("`Detector.stream`, 300-frame video, tracked, `fast`", ours("stream", "clip.mp4"))], []

    yield (
        [("`--help`", warmsight("--help", turns=7))],
        [("`yolo help`", Command(peer_python.with_name("yolo"), "help"))],
    )
    one = "jpegs-100/0.jpg"
    yield [("`detect`, one JPEG", fast(one, turns=7))], [("`yolo predict`", yolo("predict", one, turns=3))]
    yield [("`detect`, 1,000 JPEGs", fast("jpegs-1000"))], [("`yolo predict`", yolo("predict", "jpegs-1000"))]
    yield [("`detect`, 10,000 JPEGs", fast("jpegs-10000", turns=1))], []
    yield (
        [("`detect --draw`, 100 JPEGs", fast("jpegs-100", "--draw", "out"))],
        [("`yolo predict`", yolo("predict", "jpegs-100", True))],
    )
    yield [("`detect`, 300-frame video", fast("clip.mp4"))], [("`yolo predict`", yolo("predict", "clip.mp4"))]
    yield (
        [("`detect --track --draw`, the same", fast("clip.mp4", "--track", "--draw", "out"))],
        [("`yolo track`", yolo("track", "clip.mp4", save=True))],
    )

    yield [("`detect --events`, the same", fast("clip.mp4", "--events", "out"))], []
    yield [("`detect --events`, 1,000 JPEGs", fast("jpegs-1000", "--events", "out", turns=1))], []
    yield [("`detect`, one JPEG, `accurate`", warmsight("detect", one, "--model", "accurate"))], []
    yield (
        [
            (
                "`label`, 10 frames of that video",
                warmsight("label", "clip.mp4", "--frames", 10, "--out", "out", turns=1),
            )
        ],
        [],
    )
    yield (
        [
            (
                "`label`, 300 frames of five minutes",
                warmsight("label", "five-minutes.mp4", "--out", "out", turns=1),
            )
        ],
        [],
    )

    for method in ("spectral-residual", "fine-grained", "fast"):
        yield [(f"Saliency map, `{method}`", ours("saliency", method))], []
    yield [("Dense CRF", ours("crf"))], []
    yield (
        [
            (
                "`saliency`, 100 JPEGs, `fast`",
                warmsight("saliency", "jpegs-100", "--method", "fast", "--out", "out"),
            )
        ],
        [],
    )

    labels, results = data / "kaist/test-labels.json", data / "kaist/results/MLPD_result.json"
    yield [("`evaluate`, KAIST's 2,252 frames", warmsight("evaluate", labels, results, turns=5))], []
    yield [("`evaluate --report`, the same", warmsight("evaluate", labels, results, "--report", "out"))], []
    yield (
        [("Scoring those boxes in memory", ours("score", labels, results, 1))],
        [("pycocotools", ours("pycocotools", labels, results))],
    )
    yield [("Scoring ten times as many", ours("score", labels, results, 10))], []
    yield [("`load_dataset`, KAIST's 95,324 label files", ours("load", "kaist"))], []
    yield [("`load_dataset`, their test subset", ours("load", "kaist", "test"))], []
    yield [("`dataset check`, 1,444 frames", warmsight("dataset", "check", data / "msrs"))], []
    masks = warmsight("dataset", "masks", data / "ltd", "--split", "test", "--out", "out", turns=1)
    yield [("`dataset masks`, 315 people", masks)], []
    yield [("Training step, 16 crops", ours("training", data / "msrs", "step"))], []
    yield [("Of that step, making the crops", ours("training", data / "msrs", "data"))], []


def shown(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--peer", type=Path, required=True, help="the Python that has Ultralytics")
    parser.add_argument(
        "--only", action="append", help="just the rows whose name holds this text; may be repeated"
    )
    parser.add_argument("--work", type=Path, default=Path("runs/speed"), help="inputs are made here, once")
    options = parser.parse_args()
    data, peer_python, here = options.data.resolve(), options.peer.absolute(), Path(__file__).resolve().parent
    options.work.mkdir(parents=True, exist_ok=True)
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", ORT_DISABLE_TELEMETRY="1")
    os.environ.update(YOLO_CONFIG_DIR=str(options.work.resolve()), PYTHONPATH=str(here))
    os.chdir(options.work)
    chosen = [
        (rows, peers)
        for rows, peers in contests(data, peer_python)
        if any(text in label for text in options.only or [""] for label, _ in rows)
    ]
    words = {word for rows, peers in chosen for _, each in rows + peers for word in each.arguments}
    subprocess.run([sys.executable, here / "inputs.py", data, *words], check=True, stdout=sys.stderr)
    subprocess.run([peer_python, here / "peer.py"], check=True, stdout=sys.stderr)

    print(
        "| Job | Time | Memory | Peer: its time, its memory, and how many times as long |\n|---|---|---|---|"
    )
    for rows, peers in chosen:
        take_turns([contestant for _, contestant in rows + peers])
        for label, mine in rows:
            rivals = [
                f"{name}: {shown(peer.seconds)}, {peer.megabytes} MB, **{peer.seconds / mine.seconds:.1f}x**"
                for name, peer in peers
            ]
            print(
                f"| {label} | {shown(mine.seconds)} | {mine.megabytes} MB | {'<br>'.join(rivals)} |",
                flush=True,
            )


main()
