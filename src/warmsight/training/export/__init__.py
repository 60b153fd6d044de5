"""From a PyTorch network to a model's files: ONNX graphs in float or int8, checked against the network."""

from warmsight.training.export.packaging import export

__all__ = ["export"]
