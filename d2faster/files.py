"""Reading text files, and writing files so that a crash never leaves half of one."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from d2faster.errors import D2FasterError
from d2faster.partial_files import partial_file


def read_text(path: Path) -> str:
    """UTF-8 or, as PowerShell writes it, UTF-16."""
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise D2FasterError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise D2FasterError(f"{path}: is not UTF-8 text; save it with that encoding") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes this one's place once it is complete."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial_file(path.parent) as partial:
            yield partial
            partial.replace(path)
    except OSError as error:
        raise D2FasterError(f"{path}: cannot be written ({error.strerror or error})") from error


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def refuse_overwriting(output: Path | None, inputs: Iterable[str | Path]) -> None:
    if output and output.exists() and any(Path(name).exists() and output.samefile(name) for name in inputs):
        raise D2FasterError(f"{output}: is one of the inputs; choose another name for the output")
