"""Exports a model to ONNX, TorchScript or torch.export, for images of any size."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.export import Dim

from d2faster.errors import D2FasterError, ModelError
from d2faster.files import write_atomically
from d2faster.model_header import DENSE_OUTPUTS, HEADER_KEY, KEYPOINT_OUTPUTS, Header, verifier_graph_path
from d2faster.networks.keypoints import keypoint_network
from d2faster.networks.model import Model


class Graph(NamedTuple):
    module: nn.Module
    channels: int
    outputs: tuple[str, ...]
    header: Header  # stored in ONNX graphs, which d2faster reads back

    @property
    def example(self) -> tuple[Tensor]:
        return (torch.zeros(1, self.channels, 96, 136),)


def export_model(model: str | Path, file_format: str, out: Path, dense: bool = False) -> list[Path]:
    """Write the keypoint graph, or the dense graphs that the locator runs. Returns the files written."""
    if file_format not in SERIALIZERS:
        raise D2FasterError(f"unknown format {file_format!r}: choose from {', '.join(SERIALIZERS)}")
    loaded = Model.load(model)
    if loaded.extractor is None:
        raise ModelError(f"{model}: has no extractor to export")
    if not dense:
        graphs = {out: Graph(keypoint_network(loaded.extractor), 3, KEYPOINT_OUTPUTS, Header(loaded.extractor.header))}
    else:
        graphs = {out: Graph(loaded.extractor, loaded.extractor.header.channels, DENSE_OUTPUTS, loaded.header)}
        if loaded.verifier:
            graphs[verifier_graph_path(out)] = Graph(loaded.verifier, 2, ("differences",), loaded.header)
    with _quietly():
        files = {path: SERIALIZERS[file_format](graph) for path, graph in graphs.items()}
    for path, data in files.items():
        write_atomically(path, data)
    return list(files)


def _program(graph: Graph) -> torch.export.ExportedProgram:
    sizes = ({2: Dim.DYNAMIC, 3: Dim.DYNAMIC},)
    program = torch.export.export(graph.module.eval(), graph.example, dynamic_shapes=sizes)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # they hold the exporting machine's paths
    return program


def _pt2(graph: Graph) -> bytes:
    buffer, program = io.BytesIO(), _program(graph)
    program._guards_code = []  # PyTorch 2.9 and 2.10 would refuse sizes whose parity is not the example's
    torch.export.save(program, buffer)
    return buffer.getvalue()


def _torchscript(graph: Graph) -> bytes:
    buffer = io.BytesIO()
    torch.jit.save(torch.jit.script(graph.module.eval()), buffer)
    return buffer.getvalue()


def _onnx(graph: Graph) -> bytes:
    exported = torch.onnx.export(
        _program(graph), input_names=["image"], output_names=graph.outputs, opset_version=18, verbose=False
    )
    assert exported is not None
    proto = exported.model_proto
    for part in (proto.graph, *proto.graph.node, *proto.graph.value_info, *proto.graph.initializer):
        del part.metadata_props[:]
    proto.metadata_props.add(key=HEADER_KEY, value=graph.header.to_json())
    return proto.SerializeToString()


SERIALIZERS = {"onnx": _onnx, "torchscript": _torchscript, "pt2": _pt2}


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide PyTorch's notes on its own deprecations and optional packages, which no user can act on.

    Its warning that TorchScript may break on this Python is shown, though Python hides that category too.
    """
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.filterwarnings("default", ".* is not supported in Python ")
            yield
    finally:
        logger.setLevel(level)
