"""One line of the table, and the inputs that the lines share."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.timing import median_seconds
from d2faster.geometry import Array
from d2faster.images import load_image, save_image
from d2faster.resampling import resize
from d2faster.synthetic.assets import Assets, load_assets

PEERS_PYTHON = Path(".peers/bin/python")
HEADING = "| Work | Python, ms | Command, ms | Peers, ms (times ours) |\n|---|---|---|---|"


@dataclass
class Bench:
    folder: Path
    assets_folder: Path
    rng: Random
    detector: Path | None = None

    @property
    def assets(self) -> Assets:
        return load_assets(self.assets_folder)

    def photo(self, size: tuple[int, int]) -> Array:
        path = self.rng.choice(sorted(self.assets_folder.glob("pictures/*.jpg")))
        return resize(load_image(path, "RGB"), size)

    def saved(self, name: str, pixels: Array) -> Path:
        save_image(self.folder / name, pixels)
        return self.folder / name


def row(
    title: str, work: Callable[[], object], command: Sequence[object] = (), peers: dict[str, float] | None = None
) -> None:
    """`work` gets decoded pixels and loaded models. The command starts cold, and reads files.

    A part of the command that is a function is called anew for each run.
    """
    ours = median_seconds(work)
    cold = f"{1000 * median_seconds(lambda: _run(command)):.0f}" if command else ""
    print_row(title, ours, cold, peers or {})


def print_row(title: str, ours: float, cold: str, peers: dict[str, float]) -> None:
    others = ", ".join(f"{name} {1000 * seconds:.0f} ({seconds / ours:.1f})" for name, seconds in peers.items())
    print(f"| {title} | {1000 * ours:.1f} | {cold} | {others} |", flush=True)


def in_peers_environment(names: Sequence[str], *files: Path) -> dict[str, float]:
    if not PEERS_PYTHON.exists():
        return {}
    start = [str(PEERS_PYTHON), "-m", "benchmarks.speed.peer_worker"]
    return {name: float(subprocess.check_output([*start, name, *files])) for name in names}


def _run(command: Sequence[object]) -> None:
    arguments = [str(part() if callable(part) else part) for part in command]
    done = subprocess.run([sys.executable, "-m", "d2faster", *arguments], capture_output=True, check=False)
    if done.returncode > 1:
        raise RuntimeError(done.stderr.decode())
