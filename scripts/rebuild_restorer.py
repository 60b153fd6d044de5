"""Train the network that restores compressed false colour, and write it into the package.

python scripts/rebuild_restorer.py PATH/TO/data
"""

import argparse
import io
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from warmsight.datasets import read_frame
from warmsight.files import write_atomically
from warmsight.frames.palettes import Palette, get_palette, many_hued_palettes
from warmsight.frames.restoring import RESTORER, gather_clues
from warmsight.training.augment.sensor import through_jpeg
from warmsight.training.export.int8_calibrated import fixed_range, to_int8
from warmsight.training.export.tracing import OPSET
from warmsight.training.hardware import has_bf16
from warmsight.training.muon import Muon
from warmsight.training.tasks import load_recipe
from warmsight.training.training_sets import load_training_sets

THERMAL = ("msrs", "camel", "ltd", "hit-uav")
COMMON = ("lava", "rainbow", "jet", "spectra")  # drawn more often
WIDTH, DEPTH, PATCH, RATE = 32, 3, 48, 6e-3
UNIT = 32  # grey levels
CEILING = 6  # on features, so that a few huge ones do not use up int8's range


class Restorer(nn.Module):
    """(B, H, W, 7) uint8 clues with even sides in; (B, H, W) levels out. It works at half the resolution."""

    def __init__(self) -> None:
        super().__init__()
        layers = [nn.Conv2d(7, WIDTH, 4, 2, 1), *(nn.Conv2d(WIDTH, WIDTH, 3, 1, 1) for _ in range(DEPTH))]
        self.body = nn.Sequential(*(part for layer in layers for part in (layer, nn.Hardtanh(0, CEILING))))
        self.head = nn.Conv2d(WIDTH, 12, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, clues: Tensor) -> Tensor:
        planes = (clues.permute(0, 3, 1, 2).float() - 128) / UNIT
        shares = F.pixel_shuffle(self.head(self.body(planes)), 2).float()
        level, warmer, colder = planes[:, 0], planes[:, 1], planes[:, 2]
        levels = 128 + UNIT * (level + shares[:, 0] * warmer + shares[:, 1] * colder + shares[:, 2])
        return levels if self.training else (levels + 0.5).clamp(0, 255).to(torch.uint8)


def busy_patch(frames: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    patches = []
    for index in rng.integers(len(frames), size=2):
        top, left = rng.integers(0, np.array(frames[index].shape) - PATCH)
        patches.append(frames[index][top : top + PATCH, left : left + PATCH])
    patch = max(patches, key=lambda each: cv2.meanStdDev(each)[1].item())
    return 255 - patch if rng.random() < 0.1 else patch


def examples(grey: np.ndarray, palette: Palette, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The clues to a painted and compressed picture, and the levels that it had before."""

    def read(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        luma_chroma = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
        return palette.nearest_levels(luma_chroma), luma_chroma

    colours = palette.colours
    if rng.random() < 0.2:  # another maker's version of the palette
        drift = cv2.resize(rng.normal(0, 9, (rng.integers(3, 12), 3)), (3, 256))
        drift += (colours.mean(axis=1, keepdims=True) - colours) * rng.uniform(0, 0.15)
        colours = (colours + drift).clip(0, 255).astype(np.uint8)
    painted = cv2.applyColorMap(grey, colours[:, None])
    if colours is not palette.colours:
        grey = read(painted)[0]
    kind = rng.random()
    if kind < 0.15:  # video's conversion repeats each colour sample, where JPEG's blends them
        painted = through_jpeg(painted, rng.integers(70, 100))
        painted = cv2.cvtColor(cv2.cvtColor(painted, cv2.COLOR_BGR2YUV_I420), cv2.COLOR_YUV2BGR_I420)
    elif kind < 0.97:
        painted = through_jpeg(painted, rng.integers(65, 98))
    return gather_clues(*read(painted), palette.clues), grey


def make_batch(frames: list[np.ndarray], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    palettes = many_hued_palettes() + [get_palette(name) for name in COMMON] * 2
    strips = [np.vstack([busy_patch(frames, rng) for _ in range(3)]) for _ in range(6)]
    clues, levels = zip(*(examples(strip, rng.choice(palettes), rng) for strip in strips), strict=True)
    return np.stack(clues), np.stack(levels)


def fit(frames: list[np.ndarray], steps: int, rng: np.random.Generator) -> Restorer:
    torch.manual_seed(0)
    network = Restorer()
    optimiser = Muon(network, RATE, weight_decay=0.01)
    for step in range(steps):
        for group in optimiser.param_groups:
            group["lr"] = RATE * min((step + 1) / 30, 1) * (1 - step / steps)
        clues, levels = map(torch.from_numpy, make_batch(frames, rng))
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(clues.device)):
            restored = network(clues)
        F.smooth_l1_loss(restored, levels.float(), beta=8).backward()
        optimiser.step()
        optimiser.zero_grad()
    return network.eval()


def export(network: Restorer, batches: list[np.ndarray]) -> bytes:
    graph = io.BytesIO()
    axes = {name: {0: "frames", 1: "height", 2: "width"} for name in ("frame", "levels")}
    torch.onnx.export(
        network,
        (torch.from_numpy(batches[0]),),
        graph,
        input_names=["frame"],
        output_names=["levels"],
        dynamic_axes=axes,
        opset_version=OPSET,
        dynamo=False,
    )
    model = onnx.load_from_string(graph.getvalue())
    nodes = [node for node in model.graph.node if "/body/" in node.name and node.op_type in ("Conv", "Clip")]
    return to_int8(model, nodes, batches, {nodes[0].input[0]: fixed_range(-128 / UNIT, 127 / UNIT)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=60_000)
    options = parser.parse_args()
    frames = []
    for source in load_training_sets([options.data / name for name in THERMAL], load_recipe("shipped")):
        for frame in map(read_frame, source.train[:: 1 if source.name == "camel" else 3]):
            scale = 256 / len(frame)  # as sharp as a small sensor's frames
            frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            frames.append(cv2.normalize(frame, frame, 0, 255, cv2.NORM_MINMAX))
    rng = np.random.default_rng(0)
    network = fit(frames, options.steps, rng)
    write_atomically(RESTORER, export(network, [make_batch(frames, rng)[0] for _ in range(20)]))


if __name__ == "__main__":
    main()
