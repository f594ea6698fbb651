"""A model's parts, and the versioned, pickle-free file that holds them."""

import pickle
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from d2faster.errors import ModelError
from d2faster.files import write_atomically
from d2faster.model_header import HEADER_KEY, Header, model_path
from d2faster.networks.dense import DenseNetwork
from d2faster.networks.screen import ScreenNet
from d2faster.networks.verifier import Verifier

ARCHITECTURES = {"screen": ScreenNet}
CHECKPOINT_PREFIX = "model."


class Model(nn.Module):
    """An extractor, a verifier, and the calibration that was fitted to the two. Any may be missing."""

    def __init__(
        self,
        extractor: DenseNetwork | None = None,
        verifier: Verifier | None = None,
        calibration: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.extractor, self.verifier, self.calibration = extractor, verifier, calibration

    @property
    def header(self) -> Header:
        return Header(
            self.extractor.header if self.extractor else None,
            self.verifier.architecture if self.verifier else None,
            self.calibration,
        )

    def save(self, path: Path) -> None:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}
        write_atomically(path, safetensors.torch.save(tensors, {HEADER_KEY: self.header.to_json()}))

    @classmethod
    def load(cls, model: str | Path) -> "Model":
        """Load a shipped model by name, a model file or a training checkpoint, ready for inference."""
        path = model_path(model, ".safetensors")
        try:
            text, tensors = _read_checkpoint(path) if path.suffix == ".ckpt" else _read_model_file(path)
        except (OSError, SafetensorError, pickle.UnpicklingError, RuntimeError, LookupError, EOFError) as error:
            raise ModelError(f"{path}: not a d2faster model file or checkpoint, or a damaged one") from error
        header = Header.from_json(text, path)
        loaded = cls(verifier=Verifier() if header.verifier else None, calibration=header.calibration)
        if header.extractor:
            if header.extractor.architecture not in ARCHITECTURES:
                raise ModelError(f"{path}: has the unknown architecture {header.extractor.architecture!r}")
            loaded.extractor = ARCHITECTURES[header.extractor.architecture](header.extractor.preprocessing)
        try:
            loaded.load_state_dict(tensors)
        except RuntimeError as error:
            raise ModelError(f"{path}: its weights do not fit the architecture that it names") from error
        return loaded.eval()


def _read_model_file(path: Path) -> tuple[str | None, dict[str, Tensor]]:
    with safe_open(path, "pt") as file:
        return (file.metadata() or {}).get(HEADER_KEY), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def _read_checkpoint(path: Path) -> tuple[str | None, dict[str, Tensor]]:
    checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    state = {name: tensor for name, tensor in checkpoint["state_dict"].items() if name.startswith(CHECKPOINT_PREFIX)}
    return checkpoint[HEADER_KEY], {name.removeprefix(CHECKPOINT_PREFIX): tensor for name, tensor in state.items()}
