"""Unlabelled video and stills as a data set: a model labels them once, into the run's folder."""

from fnmatch import fnmatchcase
from pathlib import Path

import torch
from accelerate import PartialState

from warmsight.datasets import Dataset, load_dataset
from warmsight.errors import UsageError
from warmsight.frames import FrameOptions
from warmsight.frames.sources import find_sources
from warmsight.labelling import label
from warmsight.training.recipe import Unlabelled

AS_WRITTEN = FrameOptions(polarity="white-hot")  # `label` writes its frames prepared


def model_labelled(path: Path, settings: Unlabelled, options: FrameOptions, out: Path) -> Dataset:
    """The data set in `out`, which the first process writes unless an earlier start of the run has."""
    with PartialState(cpu=not torch.accelerator.is_available()).main_process_first():
        if not out.exists():
            label(
                _files(path, settings.skip, options),
                out,
                frames=settings.frames,
                model=settings.model,
                format="coco",
                masks=True,
                validation_share=0,
                options=options,
                threads=torch.get_num_threads(),
            )
    return load_dataset(out, "train")


def _files(path: Path, skip: list[str], options: FrameOptions) -> list[Path]:
    files = [Path(source.location) for source in find_sources([path], options)]
    for pattern in skip:
        kept = [file for file in files if not fnmatchcase(file.name, pattern)]
        if len(kept) == len(files):  # a typing error would put frames meant for scoring into training
            raise UsageError(f"skip: no file in {path} fits {pattern}")
        files = kept
    return files
