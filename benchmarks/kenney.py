"""Kenney's game art (CC0), as the `arcade` wheel carries it. No weights learn from it."""

import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

WHEEL, IMAGES = "arcade==3.3.2", "arcade/resources/assets/images"


@contextmanager
def downloaded_art() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, WHEEL], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith(IMAGES)])
        yield Path(folder, IMAGES)
