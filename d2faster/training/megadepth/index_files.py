"""Reads scene indexes. They are pickles, so only NumPy's arrays and scalars may come out of them."""

import codecs
import pickle
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from d2faster.errors import D2FasterError


def _empty_array(*_: object) -> Any:
    return np.empty(0, np.int8)  # the pickle goes on to set its shape, type and contents


def _scalar(dtype: Any, data: bytes) -> Any:
    return np.frombuffer(data, dtype)[0] if data else dtype.type()


def _array_from_buffer(data: bytes, dtype: Any, shape: tuple[int, ...], order: Any) -> Any:
    return np.frombuffer(data, dtype).reshape(shape, order=order)


# NumPy's own constructors would accept raw memory as an array of objects. These do not.
ALLOWED: dict[str, Any] = {
    "numpy.ndarray": None,
    "numpy.dtype": np.dtype,
    "numpy.core.multiarray._reconstruct": _empty_array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _array_from_buffer,
    "_codecs.encode": lambda text, _: codecs.encode(text, "latin1"),  # how protocol 2 spells bytes
}


class _NumpyUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module}.{name}".replace("numpy._core.", "numpy.core.")
        if full_name not in ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only NumPy data is allowed")
        return ALLOWED[full_name]


def read_index(path: Path, keys: Collection[str]) -> dict[str, Any]:
    """Those of the keys that the file has. Despite their names, some .npz indexes are plain pickles of a dict."""
    try:
        with path.open("rb") as file:
            if file.peek(2)[:2] != b"PK":
                return {key: value for key, value in _NumpyUnpickler(file).load().items() if key in keys}
            with zipfile.ZipFile(file) as archive:
                present = [key for key in keys if f"{key}.npy" in archive.namelist()]
                return {key: _read_array(archive.open(f"{key}.npy")) for key in present}
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise D2FasterError(f"{path}: not a scene index ({error})") from error


def _read_array(member: IO[bytes]) -> Any:
    read_header = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
    if read_header(member)[2].hasobject:
        return _NumpyUnpickler(member).load()
    member.seek(0)
    return npy.read_array(member, allow_pickle=False)
