"""Self-contained HTML pages. A template extends `base.html`, and imports its parts from `macros.html`."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import jinja2
import numpy as np

from warmsight.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRUETYPE = 42  # Matplotlib's own choice is Type 3, which publishers refuse
PNG_DPI = 130
JPEG_QUALITY = 88


def write_page(path: Path, template: Path, **context: Any) -> None:
    """Fill a template file from any package. Every value is escaped. `base.html` needs `title`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_atomically(path, printable(environment.get_template(template.name).render(context)))


def printable(text: str) -> str:
    """With a question mark for each byte of a file's name that is not UTF-8."""
    return text.encode(errors="replace").decode()


def save_figure(figure: "Figure", folder: Path, name: str) -> str:
    """Write `name.pdf` and `name.png` in `folder`. Gives the PNG as an address that a page can embed."""
    for kind in ("pdf", "png"):
        drawn = io.BytesIO()
        with _fonts_for_print():
            figure.savefig(drawn, format=kind, dpi=PNG_DPI)
        write_atomically(folder / f"{name}.{kind}", drawn.getvalue())
    return _address("png", drawn.getvalue())


def save_pdf_pages(figures: Iterable["Figure"], path: Path) -> None:
    """Write one PDF, with a page for each figure."""
    from matplotlib.backends.backend_pdf import PdfPages

    drawn = io.BytesIO()
    with _fonts_for_print(), PdfPages(drawn) as pages:
        for figure in figures:
            pages.savefig(figure)
    write_atomically(path, drawn.getvalue())


@contextmanager
def _fonts_for_print() -> Iterator[None]:
    import matplotlib  # slow to load, and most pages have no plot

    with matplotlib.rc_context({"pdf.fonttype": TRUETYPE}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it is drawn as a box
        yield


def embed_picture(picture: np.ndarray) -> str:
    """A grey or BGR uint8 picture as an address that a page can embed."""
    _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return _address("jpeg", encoded.tobytes())


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
