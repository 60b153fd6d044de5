"""Random poses, as ranges of joint angles in degrees, and bending a body into one."""

from typing import NamedTuple

import numpy as np

from warmsight.training.rendering.bodies import BONES, Body
from warmsight.training.rendering.clouds import rotation, unit

Range = tuple[float, float]


class Limb(NamedTuple):
    swing: Range  # forwards; a thigh's from the vertical, an arm's from the trunk
    fold: Range  # at the knee or elbow
    spread: Range = (0, 12)  # away from the body
    twist: Range = (-5, 15)  # brings a folded limb's end towards the middle


HANGING = Limb((-25, 30), (5, 40), (5, 16))
HOLDING = Limb((-10, 40), (65, 135), (5, 25), (10, 65))
REACHING = Limb((35, 85), (5, 55), (3, 25))
RAISED = Limb((95, 170), (0, 120), (10, 50), (0, 60))
SPREAD = Limb((-15, 30), (0, 100), (30, 95), (-60, 60))
AT_EASE = (HANGING,) * 7 + (HOLDING,) * 3 + (REACHING, RAISED, SPREAD)
BUSY = (HANGING, HOLDING, HOLDING, REACHING, REACHING, REACHING, RAISED)
SPRAWLED = (HANGING, HANGING, HOLDING, HOLDING, SPREAD, SPREAD, RAISED)


class Pose(NamedTuple):
    share: float
    leg: Limb
    other_leg: Limb | None = None  # None: much as the first
    tilt: Range = (-4, 8)  # of the pelvis, forwards
    stoop: Range = (-5, 12)  # of the spine
    arms: tuple[Limb, ...] = AT_EASE
    lying: tuple[float, ...] = ()  # turns about its length; 0 is on the back


POSES = {
    "stand": Pose(10, Limb((-5, 12), (0, 15), (-1, 8))),
    "walk": Pose(14, Limb((8, 32), (0, 28), (-2, 4)), Limb((-22, 2), (5, 60), (-2, 4))),
    "run": Pose(3, Limb((30, 65), (25, 90)), Limb((-30, 0), (35, 110)), (5, 20), arms=(HOLDING,)),
    "sit": Pose(13, Limb((72, 98), (55, 110), (-3, 25)), None, (-22, 12), (0, 40), BUSY),
    "legs out": Pose(3, Limb((84, 95), (0, 20)), Limb((88, 140), (10, 120)), (-35, 0), (5, 35), BUSY),
    "knees up": Pose(4, Limb((120, 145), (95, 135), (3, 25)), None, (-30, -5), (15, 45), BUSY),
    "cross-legged": Pose(3, Limb((92, 110), (125, 148), (38, 52), (65, 90)), None, (-15, 5), (5, 35), BUSY),
    "crouch": Pose(8, Limb((80, 118), (125, 152), (5, 30)), None, (10, 35), (10, 40), BUSY),
    "kneel": Pose(4, Limb((45, 75), (135, 160)), None, (0, 30), (0, 35), BUSY),
    "one knee": Pose(3, Limb((80, 105), (85, 120)), Limb((-5, 40), (90, 130)), (0, 30), (0, 35), BUSY),
    "bend": Pose(8, Limb((0, 45), (5, 60)), None, (20, 65), (15, 45), (REACHING, REACHING, HOLDING)),
    "crawl": Pose(2, Limb((-15, 30), (80, 115)), None, (65, 85), (0, 15), (REACHING,)),
    "lie": Pose(10, Limb((-3, 15), (0, 25), (0, 18)), Limb((0, 50), (0, 95), (0, 30)), arms=SPRAWLED,
                lying=(0, 0, 0, 180, 180, 80, -80)),
    "curl up": Pose(5, Limb((25, 105), (40, 125), (-5, 5)), None, (0, 10), (5, 35), BUSY, (85, -85)),
    "cycle": Pose(5, Limb((60, 85), (85, 115)), Limb((20, 45), (25, 65)), (3, 28), (5, 25), (REACHING,)),
    "scooter": Pose(5, Limb((62, 85), (65, 100), (8, 22)), None, (-3, 15), (0, 20), (REACHING,)),
}  # fmt: skip


def choose_pose(rng: np.random.Generator) -> str:
    shares = np.array([pose.share for pose in POSES.values()])
    return str(rng.choice(list(POSES), p=shares / shares.sum()))


def bone_transforms(body: Body, pose: Pose, rng: np.random.Generator) -> np.ndarray:
    """(bones, 3, 4): where each bone takes the body's points. The pelvis comes to the origin."""
    turns = _joint_turns(pose, rng)
    frames: dict[str, np.ndarray] = {}
    placed: dict[str, np.ndarray] = {}
    for bone, (parent, _) in BONES.items():
        frames[bone] = frames[parent] @ turns[bone] if parent else turns[bone]
        turn, joint = frames[bone] @ _straightening(body, bone), body.joints[bone]
        moved_joint = placed[parent] @ np.append(joint, 1) if parent else 0
        placed[bone] = np.column_stack([turn, moved_joint - turn @ joint])
    return np.array(list(placed.values()), np.float32)


def _joint_turns(pose: Pose, rng: np.random.Generator) -> dict[str, np.ndarray]:
    def draw(limb: Limb) -> np.ndarray:
        return rng.uniform(*np.transpose(limb))

    tilt, stoop = rng.uniform(*pose.tilt), rng.uniform(*pose.stoop)
    turns = {
        "pelvis": rotation(tilt, 0, rng.normal(0, 3)),
        "spine": rotation(stoop, rng.normal(0, 12), rng.normal(0, 5)),
        "head": rotation(rng.normal(8, 12) - 0.35 * (tilt + stoop), rng.normal(0, 22), rng.normal(0, 6)),
    }
    if pose.lying:
        turns["pelvis"] = rotation(-90, rng.choice(pose.lying) + rng.normal(0, 12)) @ turns["pelvis"]
    leg, arm = draw(pose.leg), pose.arms[rng.integers(len(pose.arms))]
    legs = leg, draw(pose.other_leg) if pose.other_leg else (leg + draw(pose.leg)) / 2
    arms = draw(arm), draw(arm if rng.random() < 0.6 else pose.arms[rng.integers(len(pose.arms))])
    for index, (side, outwards) in enumerate((("l", 1), ("r", -1))[:: rng.choice((-1, 1))]):
        swing, fold, spread, twist = legs[index]
        turns[f"thigh_{side}"] = rotation(-swing - tilt, outwards * twist, outwards * spread)
        turns[f"calf_{side}"] = rotation(fold)
        turns[f"foot_{side}"] = rotation(np.clip(swing - fold, -30, 20) + rng.uniform(-5, 25))
        swing, fold, spread, twist = arms[index]
        turns[f"upperarm_{side}"] = rotation(-swing, -outwards * twist, outwards * spread)
        turns[f"lowerarm_{side}"] = rotation(-fold)
        turns[f"hand_{side}"] = rotation(rng.normal(0, 12))
    return turns


def _straightening(body: Body, bone: str) -> np.ndarray:
    """The mesh stands with its limbs apart; this turns a limb's bone straight down."""
    bone = bone.replace("hand", "lowerarm")
    if not bone.startswith(("upperarm", "lowerarm", "thigh", "calf")):
        return np.eye(3)
    child = next(name for name, (parent, _) in BONES.items() if parent == bone)
    x, y, z = unit(body.joints[child] - body.joints[bone])
    return rotation(np.degrees(np.arcsin(z)), 0, -np.degrees(np.arctan2(x, -y)))
