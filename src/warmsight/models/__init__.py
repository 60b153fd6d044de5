"""The model format and the shipped weights."""
