"""Install warmsight, and leave the OpenCV that this Python has as it is. Extras may follow: `train`.

Every OpenCV wheel writes the same `cv2`, so pip alone would put warmsight's choice over yours.
"""

import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

CLONE = Path(__file__).resolve().parent
OPENCV = "opencv-python-headless>="


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]


def pip_install(*arguments: str) -> None:
    if status := subprocess.call([sys.executable, "-m", "pip", "install", *arguments]):
        sys.exit(status)


def main(extras: list[str]) -> None:
    project = tomllib.loads((CLONE / "pyproject.toml").read_text())["project"]
    if unknown := set(extras) - {"train", "test"}:
        sys.exit(f"error: no extra {min(unknown)}; choose train or test")
    (opencv,) = (each for each in project["dependencies"] if each.startswith(OPENCV))
    lowest = opencv.removeprefix(OPENCV)
    found = [each.version for each in distributions() if (each.name or "").startswith("opencv")]
    if not found:
        sys.exit("error: this Python has no OpenCV; run: pip install .")
    if min(map(numbers, found)) < numbers(lowest):  # NumPy 2 would break it
        sys.exit(
            f"error: warmsight needs OpenCV {lowest} or later; upgrade yours, or use another environment"
        )
    wanted = [each for each in project["dependencies"] if each != opencv]
    pip_install(*wanted, *(each for extra in extras for each in project["optional-dependencies"][extra]))
    pip_install("--no-deps", str(CLONE))


if __name__ == "__main__":
    main(sys.argv[1:])
