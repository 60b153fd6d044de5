"""A file for each label format."""
