"""From frames to people: the detector, its results and tracking."""
