"""Getting the most from the machine that trains."""

import ctypes
import platform
from functools import cache

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@cache
def has_bf16(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def best_precision() -> str:
    """Accelerate's name for the quickest precision that trains well here."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return "bf16" if has_bf16(device) else "fp16" if device.type == "cuda" else "no"


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and every step would fault its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**30)
