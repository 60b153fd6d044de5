"""Running ONNX graphs. This is the one place that loads ONNX Runtime."""

import math
import os
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import numpy as np

from warmsight.errors import InputError, UsageError

CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # versions 2 and 1
CUDA = "CUDAExecutionProvider"


def import_onnxruntime() -> ModuleType:
    """ONNX Runtime reports usage unless it is told not to before it loads."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def available_cores() -> int:
    """The cores that this process may use, also inside a container with a quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or version 2's `max` for no quota
            quota, period = map(int, " ".join((CGROUP / file).read_text() for file in files).split())
            if quota > 0:  # version 1 has -1 for none
                cores = min(cores, math.ceil(quota / period))
    return cores


class Graph:
    """An ONNX graph with one input, `frame`. It may be called from several threads at once."""

    def __init__(self, graph: bytes, name: str, *, threads: int | None = None, device: str = "cpu") -> None:
        if threads is not None and threads < 1:
            raise UsageError(f"threads must be 1 or more, not {threads}")
        onnxruntime = import_onnxruntime()
        provider = _provider(device, onnxruntime.get_available_providers())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or available_cores()
        options.log_severity_level = 4
        # Idle workers would otherwise spin on the cores that decode the next frame.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if provider[0] == CUDA:  # it has next to no int8 kernels, and would hand those layers to the CPU
            if b"DynamicQuantizeLinear" in graph:
                raise UsageError(
                    f"{name} is in a form of int8 that CUDA cannot run; use the CPU, or make a float model "
                    "with: warmsight export MODEL --precision fp32 --out float.zip"
                )
            options.add_session_config_entry("session.disable_quant_qdq", "1")  # weights fold to float
        try:
            self._session = onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=False)
        except Exception as error:  # its errors share no narrower base class
            raise InputError(f"ONNX Runtime cannot load this graph on {device}: {error}", name) from None
        if provider[0] not in self._session.get_providers():
            raise UsageError(
                f"device {device} is installed but did not start; check its drivers and libraries"
            )
        if [(each.name, each.type) for each in self._session.get_inputs()] != [("frame", "tensor(uint8)")]:
            raise InputError("this graph was not written by warmsight export", name)
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, frame: np.ndarray) -> dict[str, np.ndarray]:
        """Run on one uint8 frame, (H, W) or (C, H, W), and give the outputs by name."""
        batch = np.ascontiguousarray(frame.reshape(1, -1, *frame.shape[-2:]))
        return dict(zip(self.outputs, self.run(batch), strict=True))

    def run(self, batch: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {"frame": batch})


def _provider(device: str, installed: list[str]) -> tuple[str, dict[str, str]]:
    """Turn `cuda:1` or `openvino` into ONNX Runtime's provider and its options."""
    by_name = {provider.removesuffix("ExecutionProvider").lower(): provider for provider in installed}
    by_name.pop("azure", None)  # calls remote services; it runs no graph here
    name, _, number = device.lower().partition(":")
    if name not in by_name:
        hint = "; for CUDA, install onnxruntime-gpu in place of onnxruntime" if name == "cuda" else ""
        raise UsageError(
            f"device {device} is not available; this ONNX Runtime has {', '.join(by_name)}{hint}"
        )
    return by_name[name], {"device_id": number} if number else {}
