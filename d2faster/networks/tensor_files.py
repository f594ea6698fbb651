"""Reads safetensors and PyTorch files, and runs no code from them."""

import argparse
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open

from d2faster.errors import ModelError
from d2faster.models.header import HEADER_KEY

TORCH_SUFFIXES = (".ckpt", ".pth", ".pt", ".bin")
_NUMPY_SCALAR = np.float32(0).__reduce__()[0]
# Checkpoints from the D2-Net authors' training script hold its options, and its losses as NumPy scalars.
PLAIN_VALUES: list[Any] = [
    argparse.Namespace,
    *((_NUMPY_SCALAR, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")),
    np.dtype,
    np.dtypes.Float32DType,
    np.dtypes.Float64DType,
]


def read_tensor_file(path: Path) -> tuple[Mapping[str, Any], str | None]:
    """A file's contents, and its d2faster header if it has one."""
    if path.suffix.lower() in TORCH_SUFFIXES:
        with torch.serialization.safe_globals(PLAIN_VALUES):
            contents = torch.load(path, map_location="cpu", weights_only=True)
        return contents, contents.get(HEADER_KEY)
    with safe_open(path, "pt") as file:
        # Nine tenths of an ImageNet VGG are its classifier.
        names = [name for name in file.keys() if not name.startswith(("pre_logits.", "classifier.", "head."))]  # noqa: SIM118
        return {name: file.get_tensor(name) for name in names}, (file.metadata() or {}).get(HEADER_KEY)


@contextmanager
def unreadable(path: Path) -> Iterator[None]:
    """Turn what goes wrong in reading and unpacking a file into one message."""
    try:
        yield
    except (
        *(OSError, SafetensorError, pickle.UnpicklingError, EOFError),
        *(RuntimeError, LookupError, AttributeError, TypeError, ValueError),
    ) as error:
        raise ModelError(f"{path}: not a model file or checkpoint, or a damaged one") from error
