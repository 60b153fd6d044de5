"""From unlabelled video and stills to a model-labelled data set."""

from warmsight.labelling.job import label

__all__ = ["label"]
