"""The video bounding boxes of Dollár's toolbox: a MATLAB file for each video."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from warmsight.datasets.labels import Shape, reading
from warmsight.datasets.parsing import number
from warmsight.errors import InputError


def read(path: Path) -> list[list[Shape]]:
    """Each frame's objects."""
    from scipy.io import loadmat  # slow to load
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(path, appendmat=False, variable_names=["A"])
    except (
        MatReadError,
        ValueError,
        TypeError,
        IndexError,
        OSError,
        NotImplementedError,
        zlib.error,
    ) as error:
        raise InputError(
            f"this is not a MATLAB file as the toolbox's vbbSave writes it ({error})", path
        ) from None
    with reading(path):
        video = content["A"].item(0)
        fields = dict(zip(content["A"].dtype.names, video, strict=True))
        names = [str(name.item()) if name.size else "" for name in fields["objLbl"].ravel()]
        return [[_shape(each, names) for each in objects.ravel()] for objects in fields["objLists"].ravel()]


def _shape(drawn: Any, names: list[str]) -> Shape:
    x, y, width, height = map(number, np.ravel(drawn["pos"]).tolist())
    name = names[int(drawn["id"].item()) - 1]
    label = "person?" if name.startswith("person?") else name
    return Shape(label, (x, y, x + width, y + height), occlusion=int(drawn["occl"].item()))
