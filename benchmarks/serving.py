"""How fast and how well `warmsight serve` answers requests that are made as Frigate makes them.

python benchmarks/serving.py DATA/msrs --split test

For each labelled person, a square around them is cut as Frigate cuts its regions: 320 px, or larger for a
large person and then shrunk. It goes as a JPEG of quality 75, over a new connection. The same people are
looked for in the whole frames, sent as PNG. A person is found by a box with an IoU of 0.5.
"""

import argparse
import io
import json
import re
import subprocess
import sys
import time
from http.client import HTTPConnection

import cv2
import numpy as np
from PIL import Image
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from warmsight import load_dataset
from warmsight.boxes import iou_matrix
from warmsight.serving.deepstack import PATH

SIDE, MARGIN = 320, 1.35


def ask(port: int, picture: np.ndarray, format: str) -> tuple[np.ndarray, float]:
    """The boxes, and the milliseconds from connecting to having them."""
    image = io.BytesIO()
    Image.fromarray(picture[..., ::-1]).save(image, format=format)
    image.seek(0)
    boundary, body = encode_multipart({"api_key": "", "image": FileStorage(image, "image")})
    started, connection = time.perf_counter(), HTTPConnection("127.0.0.1", port)
    connection.request("POST", PATH, body, {"Content-Type": f"multipart/form-data; boundary={boundary}"})
    people = json.load(connection.getresponse())["predictions"]
    milliseconds = 1000 * (time.perf_counter() - started)
    boxes = [[person[key] for key in ("x_min", "y_min", "x_max", "y_max")] for person in people]
    return np.array(boxes, float).reshape(-1, 4), milliseconds


def region(frame: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The square, black beyond the frame, and the person's box in it."""
    side = max(int(MARGIN * (box[2:] - box[:2]).max()), SIDE)
    room = np.maximum(np.array(frame.shape[1::-1]) - side, 0)
    left, top = np.clip((box[:2] + box[2:] - side) / 2, 0, room).astype(int)
    square = np.zeros((side, side, 3), np.uint8)
    part = frame[top : top + side, left : left + side]
    square[: part.shape[0], : part.shape[1]] = part
    return cv2.resize(square, (SIDE, SIDE)), (box - (left, top, left, top)) * SIDE / side


def is_among(box: np.ndarray, boxes: np.ndarray) -> bool:
    return iou_matrix(box[None], boxes).max(initial=0) >= 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--split", default="test")
    parser.add_argument("--every", type=int, default=1, help="take each Nth frame")
    given, for_server = parser.parse_known_args()
    command = [sys.executable, "-m", "warmsight", "serve", "--port", "0", *for_server]
    rows = []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
            for sample in list(load_dataset(given.dataset, given.split))[:: given.every]:
                frame = cv2.imread(str(sample.image))
                in_frame, _ = ask(port, frame, "PNG")
                for box in sample.boxes:
                    square, moved = region(frame, box)
                    in_square, milliseconds = ask(port, square, "JPEG")
                    rows.append((is_among(box, in_frame), is_among(moved, in_square), milliseconds))
        finally:
            server.terminate()
    whole, cropped, times = np.array(rows).T
    print("| People | Found in whole frames | Found in crops | Median answer | 95th percentile |")
    print("|---:|---:|---:|---:|---:|")
    median, slow = np.percentile(times, [50, 95])
    print(f"| {len(rows)} | {whole.mean():.1%} | {cropped.mean():.1%} | {median:.1f} ms | {slow:.1f} ms |")


if __name__ == "__main__":
    main()
