"""One loop for every network, with recipes, augmentation and export."""
