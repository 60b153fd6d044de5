"""Person masks from the joint network's saliency head, prompted with a crop around each box."""

from pathlib import Path

import cv2
import numpy as np

from warmsight.datasets.outlines import box_window
from warmsight.errors import UsageError
from warmsight.models.model import Model, load_model
from warmsight.saliency.box_masks import SILHOUETTE, grey_evidence, log_odds, surroundings

# These were chosen on MSRS's training masks.
SIDES = (48, 64, 96, 128)  # the box's longer side as the network sees it; every second look is mirrored
MARGIN = 48
MAP_WEIGHT, SILHOUETTE_WEIGHT = 1.8, 0.25
BOX_ODDS = 0.6  # log odds for the box, which tells that there is a person, as the network does not know


class PromptedMasks:
    """Call it with a prepared frame and a box, as the methods in `box_masks`."""

    def __init__(self, model: str | Path | Model = "default", threads: int | None = None) -> None:
        opened = load_model(model)
        stage = opened.manifest.stages.detector
        graph = stage and stage.input == "thermal" and opened.open_graph(stage.graph, threads=threads)
        if not graph or "saliency" not in graph.outputs:
            raise UsageError(
                f"{opened.name} is not a joint network with a saliency head; try --model default"
            )
        self._graph = graph

    def __call__(self, grey: np.ndarray, box: np.ndarray) -> np.ndarray:
        around, inner = surroundings(grey, box)
        prior = cv2.resize(SILHOUETTE, around[inner].shape[::-1])
        looks = [self._saliency(grey, box, side, mirror=index % 2 == 1) for index, side in enumerate(SIDES)]
        seen = log_odds(np.array(looks)).mean(axis=0)
        # The map's shape says more than its level, which is low all over a person whom the network doubts.
        level = seen.mean()
        # The map is coarse; the greys of the person that it shows bring it to the image's edges.
        rough = seen - level + log_odds(prior) + grey_evidence(around, inner, prior)
        evidence = grey_evidence(around, inner, 1 / (1 + np.exp(-rough / 2)))
        return MAP_WEIGHT * seen - level + SILHOUETTE_WEIGHT * log_odds(prior) + evidence + BOX_ODDS > 0

    def _saliency(self, grey: np.ndarray, box: np.ndarray, side: int, *, mirror: bool) -> np.ndarray:
        """The network's map over a box's pixels."""
        rows, columns = box_window(box, grey.shape)
        height, width = rows.stop - rows.start, columns.stop - columns.start
        reach = round(MARGIN * max(height, width) / side)
        top, left = max(rows.start - reach, 0), max(columns.start - reach, 0)
        crop = grey[top : rows.stop + reach, left : columns.stop + reach]
        scale = side / max(height, width)
        size = [max(round(length * scale / 4), 1) * 4 for length in crop.shape[::-1]]
        scaled = cv2.resize(crop, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        step = -1 if mirror else 1
        found = cv2.resize(self._graph(scaled[:, ::step])["saliency"][:, ::step], crop.shape[::-1])
        return found[rows.start - top :, columns.start - left :][:height, :width]
