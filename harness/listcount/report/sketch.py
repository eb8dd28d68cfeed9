"""Drawing a figure, unless the file from an earlier run already shows the same."""

import io
import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from listcount.store.files import digest, write_atomically

STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 7,
}
MARK = "listcount figure"  # in the metadata of each file, before the hash of what it shows
DRAWER = f"{digest(Path(__file__).read_bytes())} {version('matplotlib')}"


class Sketch:
    """Stands in for matplotlib's Axes and notes each call, so that a figure is data. Sizes are in inches."""

    def __init__(self) -> None:
        self.calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = []
        self.width, self.height, self.left = 3.2, 2.1, 0.6  # of the plot, and of the room for its labels

    def __getattr__(self, method: str) -> Callable[..., None]:
        return lambda *args, **options: self.calls.append((method, args, options))

    def save(self, path: Path) -> bytes:
        shown = json.dumps([DRAWER, vars(self)], default=lambda array: array.tolist())
        stamp = f"{MARK} {digest(shown.encode())}"
        if not (path.is_file() and stamp.encode() in (svg := path.read_bytes()) and svg.endswith(b"</svg>\n")):
            write_atomically(path, svg := self._draw(stamp))
        return svg

    def _draw(self, stamp: str) -> bytes:
        import matplotlib.figure  # half a second, which a repeat run does not need

        width, height = self.left + self.width + 0.55, self.height + 1.4
        with matplotlib.rc_context(STYLE):
            figure = matplotlib.figure.Figure((width, height))
            axes = figure.add_axes((self.left / width, 0.95 / height, self.width / width, self.height / height))
            for method, args, options in self.calls:
                getattr(axes, method)(*args, **options)
            for image in axes.images:
                figure.colorbar(image, axes.inset_axes((1.02, 0, 0.03, 1)))
            if axes.get_legend_handles_labels()[0]:
                figure.legend(loc="upper center", bbox_to_anchor=(0.5, 0.56 / height), ncols=3, frameon=False)
            figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None, "Identifier": stamp})
        return buffer.getvalue()
