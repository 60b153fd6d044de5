"""Labelled frames in the formats that their makers ship."""
