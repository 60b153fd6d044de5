"""Formats that hold pictures and are not read, each with the way to one that is."""

from pathlib import Path

AS_TIFF = "export it as TIFF or CSV from"
CONVERT = "convert it to PNG or TIFF"
BY_SUFFIX = {
    suffix: description
    for suffixes, description in {
        ".is2 .is3 .irt": ("a Fluke file", f"{AS_TIFF} SmartView"),
        ".irb": ("an InfraTec file", f"{AS_TIFF} IRBIS"),
        ".bmt .vmt": ("a Testo file", f"{AS_TIFF} IRSoft"),
        ".ats .sfmov .sfimg .ptw .fpf .fcf": ("a FLIR research file", f"{AS_TIFF} Research Studio"),
        ".tmc .tfc": ("a TeAx recording", f"{AS_TIFF} ThermoViewer"),
        ".hcc": ("a Telops recording", f"{AS_TIFF} Reveal IR"),
        ".irg .irv": ("an InfiRay file", f"{AS_TIFF} the camera's software"),
        ".hrv .hir .wseq .xvi .six .sit": ("a camera maker's own file", f"{AS_TIFF} the camera's software"),
        ".heic .heif .avif .jxl .jp2 .j2k .jls .exr .tga .pfm": ("an image format", CONVERT),
        ".dng .dcm .fits .fit .fts": ("a raw or scientific image", CONVERT),
        ".mat .h5 .hdf5 .nc": ("a MATLAB or HDF file", "save its frames as .npy"),
        ".bag .mcap .db3": ("a ROS recording", "export its thermal topic as PNG files"),
        ".mxf .vob .rm .rmvb .ser": ("a video format", "convert it with: ffmpeg -i FILE -c:v ffv1 video.mkv"),
    }.items()
    for suffix in suffixes.split()
}
# Spreadsheets and archives hold anything, so they are named only when they are asked for.
WHEN_NAMED = {
    **dict.fromkeys((".xls", ".xlsx", ".ods"), ("a spreadsheet", "save its sheet as CSV")),
    **dict.fromkeys((".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"), ("an archive", "unpack it")),
    **dict.fromkeys(
        (".pkl", ".pickle", ".pt"), ("a pickle, which could run code", "save its frames as .npy")
    ),
}
BY_CONTENT = {
    (0, b"\xed\xfe\0\0"): ("a NorPix sequence", "export it as images or AVI"),
    (0, b"AFF\0"): ("an early FLIR sequence", f"{AS_TIFF} FLIR's software"),
    (4, b"ftyphei"): BY_SUFFIX[".heic"],
    (4, b"ftypavif"): BY_SUFFIX[".avif"],
}


def why_unread(path: Path, start: bytes) -> str | None:
    """The name of a known format that is not read, and what to do, from the file's name and first bytes."""
    by_content = (each for (offset, magic), each in BY_CONTENT.items() if start.startswith(magic, offset))
    suffix = path.suffix.lower()
    found = next(by_content, None) or BY_SUFFIX.get(suffix) or WHEN_NAMED.get(suffix)
    return found and "this is {} that warmsight does not read; {}".format(*found)
