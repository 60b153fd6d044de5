"""Files, video and streams as one-channel frames."""

from warmsight.frames.options import FrameOptions
from warmsight.frames.prepare import prepare_frame
from warmsight.frames.stills import IMAGE_SUFFIXES, frame_size

__all__ = ["IMAGE_SUFFIXES", "FrameOptions", "frame_size", "prepare_frame"]
