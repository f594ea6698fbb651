"""Writing files so that a crash never leaves half of one."""

import uuid
from pathlib import Path

from d2faster.errors import D2FasterError


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise D2FasterError(f"{path}: cannot be written ({error.strerror})") from error
