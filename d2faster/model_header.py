"""What every model file says about itself, in safetensors and in ONNX alike."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from d2faster.errors import ModelError

FORMAT_VERSION = 1
HEADER_KEY = "d2faster"
SHIPPED_MODELS = ("screen",)
PRETRAINED_MODELS = ("faster-d2net", "d2net")
DEFAULT_MODEL = "screen"
MATCHING_KEYPOINTS = 8192  # what `match` keeps of each image
VERIFIER_STRIDE = 4
DENSE_OUTPUTS = ("descriptors", "scores")
KEYPOINT_OUTPUTS = ("keypoints", "scores", "descriptors")
WEIGHTS_FOLDER = Path(__file__).parent / "weights"


class ExtractorHeader(NamedTuple):
    architecture: str
    preprocessing: str  # what the network does to its 0..1 input; it belongs to the weights
    channels: int  # 1 for grey, 3 for RGB
    stride: int  # cell p of the dense maps is centred on pixel stride * p + offset
    offset: float


@dataclass(frozen=True)
class Header:
    """A part is None if the file lacks it."""

    extractor: ExtractorHeader | None = None
    verifier: str | None = None  # its architecture
    calibration: dict[str, Any] | None = None

    def to_json(self) -> str:
        extractor = self.extractor and self.extractor._asdict()
        return json.dumps({"version": FORMAT_VERSION, **asdict(self), "extractor": extractor})

    @classmethod
    def from_json(cls, text: str | None, path: Path) -> "Header":
        try:
            fields = json.loads(text or "")
            version = fields.pop("version")
            if version > FORMAT_VERSION:
                raise ModelError(f"{path}: has model format {version}; upgrade d2faster, which reads {FORMAT_VERSION}")
            extractor = fields.pop("extractor")
            return cls(extractor and ExtractorHeader(**extractor), **fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path}: not a d2faster model; for a VGG's ImageNet weights, use d2net:FILE") from error


def is_pretrained_name(model: str | Path) -> bool:
    """Whether this is a VGG architecture's name, alone or before a colon and a source of weights."""
    return isinstance(model, str) and model.partition(":")[0] in PRETRAINED_MODELS


def model_path(model: str | Path, shipped_suffix: str) -> Path:
    """The file that a name or a path stands for."""
    if model in SHIPPED_MODELS:
        return WEIGHTS_FOLDER / f"{model}{shipped_suffix}"
    if not Path(model).is_file():
        raise ModelError(
            f"{model}: neither a file nor a model's name ({', '.join(SHIPPED_MODELS + PRETRAINED_MODELS)})"
        )
    return Path(model)


def verifier_graph_path(dense_graph: Path) -> Path:
    return dense_graph.with_suffix(f".verifier{dense_graph.suffix}")
