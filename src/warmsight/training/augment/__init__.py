"""Random crops of training frames, as other cameras and other weather would show them."""
