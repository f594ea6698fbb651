"""Exports a model to ONNX, TorchScript or torch.export, for images of any size."""

import io
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn
from torch.export import Dim

from d2faster.errors import D2FasterError, ModelError
from d2faster.features.keypoints import SCALES_KEY, pyramid_scales
from d2faster.files import write_atomically
from d2faster.models.header import DENSE_OUTPUTS, HEADER_KEY, KEYPOINT_OUTPUTS, PROPOSERS, Header, part_path
from d2faster.networks.keypoints import MultiscaleKeypoints, keypoint_network
from d2faster.networks.model import Model

EXAMPLE_SIZE = 96, 136


class Exportable(NamedTuple):
    module: nn.Module
    inputs: Mapping[str, tuple[int, ...]]  # their shapes; the first is an image, whose size is free
    outputs: tuple[str, ...]
    header: Header  # stored in ONNX graphs, which d2faster reads back


def export_model(
    model: str | Path, file_format: str, out: Path, dense: bool = False, half: bool = False, multiscale: bool = False
) -> list[Path]:
    """Write the keypoint graph, the dense graphs that the locator runs, or a model file. Returns the files written.

    `half` stores the weights in half precision. They are computed with in full precision all the same.
    """
    if file_format not in (formats := (*SERIALIZERS, "safetensors")):
        raise D2FasterError(f"unknown format {file_format!r}: choose from {', '.join(formats)}")
    if half and file_format not in ("onnx", "safetensors"):
        raise D2FasterError("only onnx and safetensors files can hold their weights in half precision")
    if multiscale and (dense or file_format == "safetensors"):
        raise D2FasterError("only a keypoint graph can be multiscale, not a dense graph or a model file")
    loaded = Model.load(model).requires_grad_(False)  # or the outputs would require gradients
    if file_format == "safetensors":
        loaded.save(out, half=half)
        return [out]
    if loaded.extractor is None:
        raise ModelError(f"{model}: has no extractor to export")
    image = {"image": (1, loaded.extractor.header.channels if dense else 3, *EXAMPLE_SIZE)}
    if not dense:
        keypoints, header = keypoint_network(loaded.extractor), loaded.extractor.header
        module = MultiscaleKeypoints(keypoints, pyramid_scales(header)) if multiscale else keypoints
        graphs = {out: Exportable(module, image, KEYPOINT_OUTPUTS, Header(header))}
    else:
        graphs = {out: Exportable(loaded.extractor, image, DENSE_OUTPUTS, loaded.header)}
        if verifier := loaded.verifier:
            inputs = {"image": (1, verifier.planes, *EXAMPLE_SIZE), **verifier.other_inputs}
            graphs[part_path(out, "verifier")] = Exportable(verifier, inputs, verifier.outputs, loaded.header)
        for part in PROPOSERS:
            if proposer := getattr(loaded, part):
                inputs = {"image": (1, proposer.header.channels, *EXAMPLE_SIZE)}
                graphs[part_path(out, part)] = Exportable(proposer, inputs, DENSE_OUTPUTS, Header(proposer.header))
    with _quietly():
        files = {path: SERIALIZERS[file_format](graph) for path, graph in graphs.items()}
    for path, data in files.items():
        write_atomically(path, _halved(data) if half else data)
    return list(files)


def _program(graph: Exportable) -> torch.export.ExportedProgram:
    examples = tuple(map(torch.zeros, graph.inputs.values()))
    sizes = ({2: Dim.DYNAMIC, 3: Dim.DYNAMIC}, *(None for _ in examples[1:]))
    program = torch.export.export(graph.module.eval(), examples, dynamic_shapes=sizes)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # they hold the exporting machine's paths
    return program


def _pt2(graph: Exportable) -> bytes:
    buffer, program = io.BytesIO(), _program(graph)
    program._guards_code = []  # PyTorch 2.9 and 2.10 would refuse sizes whose parity is not the example's
    torch.export.save(program, buffer)
    return buffer.getvalue()


def _torchscript(graph: Exportable) -> bytes:
    from torch.jit._script import script  # PyTorch 2.16 has the compiler still, but no longer its public name

    saved: bytes = script(graph.module.eval()).save_to_buffer()
    return saved


def _onnx(graph: Exportable) -> bytes:
    exported = torch.onnx.export(
        _program(graph), input_names=list(graph.inputs), output_names=graph.outputs, opset_version=18, verbose=False
    )
    assert exported is not None
    proto = exported.model_proto
    for part in (proto.graph, *proto.graph.node, *proto.graph.value_info, *proto.graph.initializer):
        del part.metadata_props[:]
    proto.metadata_props.add(key=HEADER_KEY, value=graph.header.to_json())
    if isinstance(graph.module, MultiscaleKeypoints):
        proto.metadata_props.add(key=SCALES_KEY, value=str(len(graph.module.thousandths)))
    return proto.SerializeToString()


def _halved(graph: bytes) -> bytes:
    import onnx

    proto = onnx.load_from_string(graph)
    for weight in proto.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) == 4 and min(weight.dims[:2]) > 1:
            name, values = weight.name, onnx.numpy_helper.to_array(weight)
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype("float16"), f"{name}.half"))
            proto.graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
    return proto.SerializeToString()


SERIALIZERS = {"onnx": _onnx, "torchscript": _torchscript, "pt2": _pt2}


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide PyTorch's notes on its own deprecations and optional packages, which no user can act on.

    Its warning that TorchScript may break on this Python is shown, whatever its category.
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
