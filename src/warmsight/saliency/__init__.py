"""Saliency maps, their refinement and fusion, and masks from boxes."""
