"""Saving Matplotlib figures."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from d2faster.errors import D2FasterError, needs_extra
from d2faster.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def plotting(path: Path, title: str, inches: tuple[float, float]) -> Iterator["Figure"]:
    with needs_extra("all", "Plotting"):
        from matplotlib.figure import Figure
    figure = Figure(figsize=inches, layout="constrained")
    figure.suptitle(title, parse_math=False)
    yield figure
    try:
        figure.savefig(buffer := io.BytesIO(), format=path.suffix[1:])
    except ValueError as error:
        raise D2FasterError(f"{path}: name the plot .png, .svg or .pdf") from error
    write_atomically(path, buffer.getvalue())
