"""The paper's experiment: does a saliency map help a detector? `experiment.run_study` runs it."""
