"""PyTorch modules and their losses, a file per network."""
