"""The paper's experiment: two saliency networks, seven detectors, and their report."""
