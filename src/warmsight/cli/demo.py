import logging
from pathlib import Path
from typing import Annotated

from typer import Option

log = logging.getLogger(__name__)


def command(
    out: Annotated[Path, Option(metavar="FILE", help="The PNG to write.")] = Path("warmsight-demo.png"),
    model: Annotated[
        str, Option(metavar="M", help="A shipped name, a run's folder or an export.")
    ] = "default",
) -> None:
    """Find the people in a generated scene, and draw the frame, its saliency and the boxes."""
    from warmsight.detection.detector import Detector
    from warmsight.frames.generated_scene import generate_scene
    from warmsight.reports.demo import save_demo_picture

    frame, drawn = generate_scene()
    people = Detector(model)(frame)
    save_demo_picture(out, frame, people)
    for box, score in zip(people.xyxy, people.scores, strict=True):
        print(f"person at {box.round().astype(int).tolist()}, score {score:.2f}")
    log.info(
        "This scene is generated, not from a camera. People drawn: %d, found: %d.", len(drawn), len(people)
    )
    log.info("The picture is %s. For your own frames: warmsight detect FOLDER --draw drawn", out)
