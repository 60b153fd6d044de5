"""The peer, a one-class YOLO26n, in an environment of its own. Run as a script, this builds its graphs."""

from collections import deque
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

SIZE = (512, 640)


def _input() -> np.ndarray:
    return np.repeat(np.load("grey.npy")[:1, None], 3, axis=1).astype(np.float32) / 255


def predict(frames: str) -> Callable[[], object]:
    from ultralytics import YOLO

    model = YOLO("yolo26n.onnx", task="detect")
    each = cycle(
        frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in np.load(frames)
    )
    return lambda: model.predict(next(each), imgsz=SIZE, verbose=False)


def predict_all(frames: str) -> Callable[[], object]:
    predict_next, count = predict(frames), len(np.load(frames, mmap_mode="r"))
    return lambda: deque((predict_next() for _ in range(count)), maxlen=0)


def openvino() -> Callable[[], object]:
    from openvino import Core

    model, frame = Core().compile_model("yolo26n.onnx", "CPU", {"PERFORMANCE_HINT": "LATENCY"}), _input()
    return lambda: model(frame)


def network(precision: str) -> Callable[[], object]:
    import onnxruntime

    session = onnxruntime.InferenceSession("yolo26n.onnx" if precision == "fp32" else "yolo26n-int8.onnx")
    feed = {"images": _input()}
    return lambda: session.run(None, feed)


def build() -> None:
    import torch
    from onnxruntime import quantization
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    model = YOLO("yolo26n.yaml")
    untrained = DetectionModel("yolo26n.yaml", nc=1, verbose=False)
    untrained.args, untrained.task = model.model.args, "detect"
    # Without batch statistics its activations would fade to denormal numbers, which are slow.
    for layer in untrained.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        untrained.train()(torch.from_numpy(_input()))
    model.model = untrained.eval()
    model.export(format="onnx", imgsz=SIZE)

    class OneFrame(quantization.CalibrationDataReader):
        batches = iter([{"images": _input()}])

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.batches, None)

    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        "yolo26n.onnx", "yolo26n-int8.onnx", OneFrame(), per_channel=True, activation_type=unsigned
    )


if __name__ == "__main__" and not Path("yolo26n-int8.onnx").exists():
    build()
