"""The model format, its runtime and the shipped weights."""
