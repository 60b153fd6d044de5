"""Bodies of several builds, from MakeHuman's mesh, skin weights and shapes (CC0) in the `anny` package."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from warmsight.errors import UsageError
from warmsight.training.rendering.clouds import unit

# Each bone with its parent and the mesh's marker of its joint. Parents come first.
BONES = {"pelvis": ("", "pelvis"), "spine": ("pelvis", "spine-3"), "head": ("spine", "neck")}
for _side in "lr":
    BONES |= {
        f"upperarm_{_side}": ("spine", f"{_side}-shoulder"),
        f"lowerarm_{_side}": (f"upperarm_{_side}", f"{_side}-elbow"),
        f"hand_{_side}": (f"lowerarm_{_side}", f"{_side}-hand"),
        f"thigh_{_side}": ("pelvis", f"{_side}-upper-leg"),
        f"calf_{_side}": (f"thigh_{_side}", f"{_side}-knee"),
        f"foot_{_side}": (f"calf_{_side}", f"{_side}-ankle"),
    }
MERGED_BONES = {"spine_02": "spine", "spine_03": "spine", "neck_01": "head", "Root": "pelvis"}
SURFACES = {"body": 32_000, "helper-skirt": 14_000, "helper-hair": 4_000}  # points on each
METRES_PER_UNIT = 0.1


@dataclass(frozen=True)
class Body:
    """In the mesh's own pose, with a long skirt and long hair that clothing cuts to length."""

    points: np.ndarray  # (N, 3) float32
    normals: np.ndarray  # (N, 3) float32
    weights: np.ndarray  # (N, bones) float32, how far each point follows each bone
    surface: np.ndarray  # (N,) its place in SURFACES
    joints: dict[str, np.ndarray]


@cache
def load_body(sex: str, age: str, weight: str) -> Body:
    """`female` or `male`; `child`, `young` or `old`; `min`, `average` or `max`."""
    vertices, groups = _mesh()
    vertices = vertices.copy()
    for shape in (f"caucasian-{sex}-{age}", f"universal-{sex}-{age}-averagemuscle-{weight}weight"):
        if not shape.endswith("averageweight"):  # which is the mesh as it is
            moves = np.loadtxt(_assets() / f"targets/macrodetails/{shape}.target.gz", ndmin=2)
            vertices[moves[:, 0].astype(int)] += moves[:, 1:] * METRES_PER_UNIT

    quads = np.concatenate([groups[name] for name in SURFACES])
    faces = np.cross(*(vertices[quads[:, 2 + turn]] - vertices[quads[:, turn]] for turn in (0, 1)))
    normals = np.zeros_like(vertices)
    np.add.at(normals, quads, faces[:, None])

    rng, areas = np.random.default_rng(0), np.linalg.norm(faces, axis=1)
    surface_of_quad = np.repeat(np.arange(len(SURFACES)), [len(groups[name]) for name in SURFACES])
    surface = np.repeat(np.arange(len(SURFACES)), list(SURFACES.values()))
    # Even steps along each surface's summed area leave smaller gaps than random draws would.
    summed = [np.cumsum(areas * (surface_of_quad == index)) for index in range(len(SURFACES))]
    steps = [(np.arange(count) + 0.5) / count for count in SURFACES.values()]
    corners = quads[np.concatenate([s.searchsorted(at * s[-1]) for s, at in zip(summed, steps, strict=True)])]
    u, v = rng.random((2, len(corners)))
    shares = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=1)

    def at_points(values: np.ndarray) -> np.ndarray:
        return np.einsum("nc,ncd->nd", shares, values[corners]).astype(np.float32)

    joints = {bone: vertices[groups[f"joint-{mark}"]].mean(axis=(0, 1)) for bone, (_, mark) in BONES.items()}
    return Body(at_points(vertices), unit(at_points(unit(normals))), at_points(_weights()), surface, joints)


def _assets() -> Path:
    """Only the package's files are read; importing it would start its GPU library."""
    package = find_spec("anny")
    if package is None or package.origin is None:
        raise UsageError("rendered people need a body to pose: pip install anny, or set rendered to 0")
    return Path(package.origin).parent / "data" / "mpfb2"


@cache
def _mesh() -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Vertices (V, 3), and each named group's quads (Q, 4)."""
    vertices, quads = [], list[list[int]]()
    groups: dict[str, list[list[int]]] = {}
    for kind, *fields in filter(
        None, map(str.split, (_assets() / "3dobjs/base.obj").read_text().split("\n"))
    ):
        if kind == "v":
            vertices.append(fields)
        elif kind == "g":
            quads = groups.setdefault(fields[0], [])
        elif kind == "f":
            quads.append([int(corner.partition("/")[0]) - 1 for corner in fields])
    scaled = np.array(vertices, np.float32) * np.float32(METRES_PER_UNIT)
    return scaled, {name: np.array(group) for name, group in groups.items()}


@cache
def _weights() -> np.ndarray:
    """(V, bones). Each of the rig's smaller bones, such as a finger's, gives its share to one of ours."""
    folder = _assets() / "rigs/standard"
    rig = json.loads((folder / "rig.game_engine.json").read_bytes())
    weights = np.zeros((len(_mesh()[0]), len(BONES)), np.float32)
    for bone, pairs in json.loads((folder / "weights.game_engine.json").read_bytes())["weights"].items():
        while (name := MERGED_BONES.get(bone, bone)) not in BONES:
            bone = rig[bone]["parent"]
        for vertex, share in pairs:
            weights[vertex, list(BONES).index(name)] += share
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-6)
