"""Opens a model by name or file, in the lightest runtime that can run it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime

from d2faster.errors import ModelError, needs_extra
from d2faster.features.extractor import Extractor, Graph
from d2faster.geometry import Array
from d2faster.model_header import HEADER_KEY, Header, model_path, verifier_graph_path


@dataclass(frozen=True)
class LoadedModel:
    extractor: Extractor
    verifier: Graph | None
    calibration: dict[str, Any] | None


def load_model(model: str | Path, device: str = "cpu") -> LoadedModel:
    """ONNX Runtime runs shipped models and dense ONNX exports on the CPU. PyTorch runs the rest."""
    path = model_path(model, ".onnx" if device == "cpu" else ".safetensors")
    if path.suffix.lower() != ".onnx":
        return _load_with_torch(path, device)
    if device != "cpu":
        raise ModelError(f"{path}: ONNX graphs run on the CPU; give the model file for device {device!r}")
    dense = OnnxGraph(path)
    if dense.header.extractor is None or dense.outputs != ["descriptors", "scores"]:
        raise ModelError(f"{path}: not a dense graph; export it with --dense")
    verifier = OnnxGraph(verifier_graph_path(path)) if dense.header.verifier else None
    return LoadedModel(Extractor(dense, dense.header.extractor), verifier, dense.header.calibration)


class OnnxGraph:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle threads would spin on the cores that NumPy, the other graph and the app under test need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False  # it would keep a plan for every image size ever seen
        try:
            # From bytes, so that a graph cannot name other files to read.
            self.session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{path}: not an ONNX graph, or a damaged one") from error
        self.header = Header.from_json(self.session.get_modelmeta().custom_metadata_map.get(HEADER_KEY), path)
        self.outputs = [output.name for output in self.session.get_outputs()]

    def __call__(self, images: Array) -> list[Array]:
        return self.session.run(self.outputs, {"image": images})


def _load_with_torch(path: Path, device: str) -> LoadedModel:
    with needs_extra("torch", f"Running {path.name}"):
        from d2faster.networks.model import Model
        from d2faster.networks.runtime import TorchGraph

    model = Model.load(path)
    if model.extractor is None:
        raise ModelError(f"{path}: has no extractor")
    extractor = Extractor(TorchGraph(model.extractor, device), model.extractor.header)
    return LoadedModel(extractor, TorchGraph(model.verifier, device) if model.verifier else None, model.calibration)
