"""Opens a model by name or file, in the lightest runtime that can run it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime

from d2faster import telemetry
from d2faster.errors import ModelError, needs_extra
from d2faster.features.dense import DenseExtractor, Runtime
from d2faster.geometry import Array
from d2faster.models.header import (
    DENSE_OUTPUTS,
    HEADER_KEY,
    PROPOSERS,
    Header,
    is_pretrained_name,
    model_path,
    part_path,
)
from d2faster.threads import worker_count


class LoadedVerifier(NamedTuple):
    architecture: str
    run: Runtime


@dataclass(frozen=True)
class LoadedModel:
    extractor: DenseExtractor
    verifier: LoadedVerifier | None
    calibration: dict[str, Any] | None
    proposer: DenseExtractor  # the extractor itself, unless the model has a quicker one
    color_proposer: DenseExtractor | None = None


def load_model(model: str | Path, device: str = "cpu") -> LoadedModel:
    """The dense graphs that the locator runs."""
    if not (path := onnx_path(model, device, ".onnx")):
        return _load_with_torch(model, device)
    dense = OnnxRuntime(path)
    if dense.header.extractor is None or dense.outputs != DENSE_OUTPUTS:
        raise ModelError(f"{path}: not a dense graph; export it with --dense")
    header, extractor = dense.header, DenseExtractor(dense, dense.header.extractor)
    verifier = LoadedVerifier(header.verifier, OnnxRuntime(part_path(path, "verifier"))) if header.verifier else None
    proposer, color_proposer = (
        (own := getattr(header, part)) and DenseExtractor(OnnxRuntime(part_path(path, part)), own) for part in PROPOSERS
    )
    return LoadedModel(extractor, verifier, header.calibration, proposer or extractor, color_proposer)


def onnx_path(model: str | Path, device: str, shipped_suffix: str) -> Path | None:
    """ONNX Runtime runs shipped models and ONNX exports on the CPU. None means that PyTorch is needed."""
    if is_pretrained_name(model):
        return None
    path = model_path(model, shipped_suffix if device == "cpu" else ".safetensors")
    if path.suffix.lower() != ".onnx":
        return None
    if device != "cpu":
        raise ModelError(f"{path}: ONNX graphs run on the CPU; give the model file for device {device!r}")
    return path


def onnx_session(path: Path) -> onnxruntime.InferenceSession:
    if telemetry.is_off(telemetry.ONNX_RUNTIME):
        # The switch comes too late for a runtime that was imported first, and Windows' own tracing ignores it.
        onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Without a count it pins a thread to each of the host's cores, whatever this process may use.
    options.intra_op_num_threads = worker_count()
    options.log_severity_level = 4
    # Idle threads would spin on the cores that NumPy, the other graph and the app under test need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # it would keep a plan for every image size ever seen
    try:
        # From bytes, so that a graph cannot name other files to read.
        return onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ModelError(f"{path}: not an ONNX graph, or a damaged one") from error


class OnnxRuntime:
    def __init__(self, path: Path) -> None:
        self.session = onnx_session(path)
        self.header = Header.from_json(self.session.get_modelmeta().custom_metadata_map.get(HEADER_KEY), path)
        self.inputs = tuple(given.name for given in self.session.get_inputs())
        self.outputs = tuple(output.name for output in self.session.get_outputs())
        self.path = path

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    def __call__(self, *inputs: Array) -> list[Array]:
        return self.session.run(self.outputs, dict(zip(self.inputs, inputs, strict=True)))


def _load_with_torch(name: str | Path, device: str) -> LoadedModel:
    with needs_extra("torch", f"Running {name}"):
        from d2faster.networks.model import Model
        from d2faster.networks.runtime import TorchRuntime

    model = Model.load(name)
    if model.extractor is None:
        raise ModelError(f"{name}: has no extractor")
    extractor = DenseExtractor(TorchRuntime(model.extractor, device), model.extractor.header)
    network = model.verifier
    verifier = LoadedVerifier(network.architecture, TorchRuntime(network, device)) if network else None
    proposer, color_proposer = (
        DenseExtractor(TorchRuntime(part, device), part.header) if part else None
        for part in (model.proposer, model.color_proposer)
    )
    return LoadedModel(extractor, verifier, model.calibration, proposer or extractor, color_proposer)
