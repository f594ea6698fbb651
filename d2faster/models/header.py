"""What every model file says about itself, in safetensors and in ONNX alike."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from d2faster.errors import ModelError

FORMAT_VERSION = 4
HEADER_KEY = "d2faster"
SHIPPED_MODELS = ("screen", "faster-d2net")
PRETRAINED_MODELS = ("faster-d2net", "faster-d2net-undilated", "d2net")
DEFAULT_MODEL = "screen"
PHOTO_MODEL = "faster-d2net"  # the default for features that other programs build on
MATCHING_KEYPOINTS = 8192  # what `match` keeps of each image
ScreenArchitecture = Literal["screen", "screen-narrow", "screen-color"]
SCREEN_ARCHITECTURES: tuple[ScreenArchitecture, ...] = get_args(ScreenArchitecture)
PROPOSERS = ("proposer", "color_proposer")  # parts of a model
VERIFIER_STRIDE = 4
GREY_VERIFIER, COLOR_VERIFIER = "siamese", "sameness"
# The colour verifier's input planes: the template's RGB, the screen's, and these.
ROLE, SLIP, STRETCH, CROP_PLANES = 6, 7, 8, 9
PADDING_ROLE, CONTEXT_ROLE, IGNORED_ROLE, COMPARED_ROLE = 0, 85, 170, 255
SURROUNDINGS = 5  # numbers that describe the whole screen
State = Literal["same", "changed", "dimmed"]
QUALITIES = (*get_args(State), "covered", "recolored", "alone", "alike")  # its log-odds; states come first
DENSE_OUTPUTS = ("descriptors", "scores")
KEYPOINT_OUTPUTS = ("keypoints", "scores", "descriptors")
# Format 1 did not name the evidence that its calibration reads.
FORMAT_1_EVIDENCE = (
    *("worst_place", "differing", "similarity", "worst_similarity", "correlation", "mass", "template_detail"),
    *("screen_detail", "legibility", "scale", "aspect", "drift", "stretch", "contrast", "turn", "usual_mismatch"),
    "worst_mismatch",
)
WEIGHTS_FOLDER = Path(__file__).parent.parent / "weights"


class ExtractorHeader(NamedTuple):
    architecture: str
    preprocessing: str  # what the network does to its 0..1 input; it belongs to the weights
    channels: int  # 1 for grey, 3 for RGB
    stride: int  # cell p of the dense maps is centred on pixel stride * p + offset
    offset: float

    @property
    def is_for_screens(self) -> bool:
        return self.architecture in SCREEN_ARCHITECTURES


class Detection(NamedTuple):
    """What a VGG network that learned its keypoints expects of the detector."""

    min_activation: float  # weaker keypoints seldom match
    margin: int  # pixels of repeated edge around an image, as its templates had in training


@dataclass(frozen=True)
class Header:
    """A part is None if the file lacks it."""

    extractor: ExtractorHeader | None = None
    verifier: str | None = None  # its architecture
    calibration: dict[str, Any] | None = None  # the names of its evidence, and its weights
    detection: Detection | None = None
    proposer: ExtractorHeader | None = None  # a quicker extractor, which searches in the other's place
    color_proposer: ExtractorHeader | None = None  # one that searches again for a picture, by its colours

    def to_json(self) -> str:
        parts = {name: part._asdict() if isinstance(part, tuple) else part for name, part in vars(self).items()}  # type: ignore[attr-defined]
        return json.dumps({"version": FORMAT_VERSION, **parts})

    @classmethod
    def from_json(cls, text: str | None, path: Path) -> "Header":
        try:
            fields = json.loads(text or "")
            version = fields.pop("version")
            if version > FORMAT_VERSION:
                raise ModelError(f"{path}: has model format {version}; upgrade d2faster, which reads {FORMAT_VERSION}")
            if version == 1 and fields["calibration"]:
                fields["calibration"]["evidence"] = list(FORMAT_1_EVIDENCE)
            kinds = {**dict.fromkeys(("extractor", *PROPOSERS), ExtractorHeader), "detection": Detection}
            return cls(**fields | {name: kind(**fields[name]) for name, kind in kinds.items() if fields.get(name)})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path}: not a d2faster model; for a VGG's ImageNet weights, use d2net:FILE") from error


def is_pretrained_name(model: str | Path) -> bool:
    """Whether this is a VGG architecture's name, alone or before a colon and a source of ImageNet weights."""
    return isinstance(model, str) and model not in SHIPPED_MODELS and model.partition(":")[0] in PRETRAINED_MODELS


def model_path(model: str | Path, shipped_suffix: str) -> Path:
    """The file that a name or a path stands for."""
    if model in SHIPPED_MODELS:
        return WEIGHTS_FOLDER / f"{model}{shipped_suffix}"
    if not Path(model).is_file():
        names = ", ".join(dict.fromkeys(SHIPPED_MODELS + PRETRAINED_MODELS))
        raise ModelError(f"{model}: neither a file nor a model's name ({names})")
    return Path(model)


def part_path(dense_graph: Path, part: str) -> Path:
    """Where another network of the same model is exported to."""
    return dense_graph.with_suffix(f".{part}{dense_graph.suffix}")
