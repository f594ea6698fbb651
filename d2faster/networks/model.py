"""A model's parts, and the versioned, pickle-free file that holds them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from d2faster.errors import ModelError
from d2faster.files import write_atomically
from d2faster.models.header import (
    HEADER_KEY,
    SCREEN_ARCHITECTURES,
    ExtractorHeader,
    Header,
    is_pretrained_name,
    model_path,
)
from d2faster.networks.dense import DenseNetwork
from d2faster.networks.pretrained import from_foreign_file, is_authors_file, pretrained
from d2faster.networks.sameness import SamenessNet
from d2faster.networks.screen import ScreenNet
from d2faster.networks.tensor_files import read_tensor_file, unreadable
from d2faster.networks.verifier import Verifier
from d2faster.networks.vgg import TABLES, VggNetwork

IN_CHECKPOINT = "model."
PIXEL_BRANCH, JOIN = "verifier.compare_pixels.", "verifier.join.0.weight"
# The architectures that a header may name.
EXTRACTORS: dict[str, Callable[[ExtractorHeader], DenseNetwork]] = {
    **dict.fromkeys(SCREEN_ARCHITECTURES, lambda header: ScreenNet(header.architecture)),
    **dict.fromkeys(TABLES, lambda header: VggNetwork(header.architecture, header.preprocessing)),
}
VERIFIERS: dict[str, Callable[[], Verifier | SamenessNet]] = {
    Verifier.architecture: Verifier,
    SamenessNet.architecture: SamenessNet,
}


class Model(nn.Module):
    """An extractor, a verifier, the calibration that was fitted to them, and two proposers. Any may be missing."""

    def __init__(
        self,
        extractor: DenseNetwork | None = None,
        verifier: Verifier | SamenessNet | None = None,
        calibration: dict[str, Any] | None = None,
        proposer: DenseNetwork | None = None,
        color_proposer: DenseNetwork | None = None,
    ) -> None:
        super().__init__()
        self.extractor, self.verifier, self.calibration = extractor, verifier, calibration
        self.proposer, self.color_proposer = proposer, color_proposer

    @property
    def header(self) -> Header:
        return Header(
            self.extractor.header if self.extractor else None,
            self.verifier.architecture if self.verifier else None,
            self.calibration,
            self.extractor.detection if self.extractor else None,
            self.proposer.header if self.proposer else None,
            self.color_proposer.header if self.color_proposer else None,
        )

    def save(self, path: Path, *, half: bool = False) -> None:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}
        tensors = {name: one.half() if half and one.is_floating_point() else one for name, one in tensors.items()}
        write_atomically(path, safetensors.torch.save(tensors, {HEADER_KEY: self.header.to_json()}))

    @classmethod
    def load(cls, model: str | Path) -> "Model":
        """Load a model by name, a model file, a checkpoint or one of the D2-Net authors' files, for inference."""
        if is_pretrained_name(model):
            return cls(pretrained(str(model))).eval()
        path = model_path(model, ".safetensors")
        with unreadable(path):
            tensors, text = read_tensor_file(path)
            if is_authors_file(tensors):
                return cls(from_foreign_file("d2net", tensors, str(path))).eval()
            header = Header.from_json(text, path)
            if "state_dict" in tensors:
                state = tensors["state_dict"]
                tensors = {name[len(IN_CHECKPOINT) :]: state[name] for name in state if name.startswith(IN_CHECKPOINT)}
        extractor, *proposers = (
            part and _named(EXTRACTORS, part.architecture, path)(part)
            for part in (header.extractor, header.proposer, header.color_proposer)
        )
        if extractor:
            extractor.detection = header.detection
        verifier = _named(VERIFIERS, header.verifier, path)() if header.verifier else None
        loaded = cls(extractor, verifier, header.calibration, *proposers)
        if isinstance(loaded.verifier, SamenessNet) and JOIN in tensors and PIXEL_BRANCH + "0.weight" not in tensors:
            tensors = _with_pixel_branch(tensors, loaded.state_dict())
        try:
            loaded.load_state_dict(tensors)
        except RuntimeError as error:
            raise ModelError(f"{path}: its weights do not fit the architecture that it names") from error
        return loaded.eval()


def _with_pixel_branch(tensors: Mapping[str, Tensor], fresh: dict[str, Tensor]) -> dict[str, Tensor]:
    """Format 2's colour verifier had none. It gets one that has no say until it is trained."""
    branch = {name: one for name, one in fresh.items() if name.startswith(PIXEL_BRANCH)}
    added = fresh[JOIN].shape[1] - tensors[JOIN].shape[1]
    return {**tensors, **branch, JOIN: nn.functional.pad(tensors[JOIN], (0, 0, 0, 0, 0, added))}


def load_extractor(model: str | Path) -> DenseNetwork:
    extractor = Model.load(model).extractor
    if extractor is None:
        raise ModelError(f"{model}: has no extractor")
    return extractor


def _named[Builder](builders: dict[str, Builder], architecture: str, path: Path) -> Builder:
    if architecture not in builders:
        raise ModelError(f"{path}: has the unknown architecture {architecture!r}; upgrade d2faster")
    return builders[architecture]
