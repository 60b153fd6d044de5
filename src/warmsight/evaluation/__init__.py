"""Scoring detections and saliency maps."""
