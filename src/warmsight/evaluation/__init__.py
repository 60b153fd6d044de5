"""Matching, miss rate, average precision, protocols and saliency scores."""

from warmsight.evaluation.evaluator import evaluate
from warmsight.evaluation.saliency_maps import evaluate_saliency

__all__ = ["evaluate", "evaluate_saliency"]
