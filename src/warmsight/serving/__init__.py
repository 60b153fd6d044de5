"""Detection over HTTP, for recorders that speak to DeepStack or CodeProject.AI."""
