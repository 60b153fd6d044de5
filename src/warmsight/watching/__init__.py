"""Many cameras in one process, on one model."""
