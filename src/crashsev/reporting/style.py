"""The one style of every figure: Okabe and Ito's colour-blind-safe palette."""

import io
from collections.abc import Callable
from functools import partial, wraps
from typing import Literal

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
GREY = "#767676"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, "#CC79A7", "#56B4E9", "#000000")

_SETTINGS = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "figure.titlesize": "medium",
    "font.size": 9.5,
    "legend.frameon": False,
    "legend.fontsize": "small",
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "text.parse_math": False,
}
_PDF_STAMPS = ("Creator", "Producer", "CreationDate")


def as_png(draw: Callable[..., Figure]) -> Callable[..., bytes]:
    """Draw in the project's style, and give the image's bytes."""

    @wraps(draw)
    def png(*args: object, **kwargs: object) -> bytes:
        return render(partial(draw, *args, **kwargs), "png")

    return png


def render(draw: Callable[[], Figure], format: Literal["png", "pdf"]) -> bytes:
    """With no date or version in it, so that the same figure has the same bytes."""
    unstamped = {"Software": None} if format == "png" else dict.fromkeys(_PDF_STAMPS)
    with matplotlib.rc_context(_SETTINGS), io.BytesIO() as image:  # type: ignore[arg-type]
        draw().savefig(image, format=format, dpi=150, metadata=unstamped)
        return image.getvalue()
