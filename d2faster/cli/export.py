"""Export a model for images of any size."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli.options import add_model
from d2faster.errors import needs_extra
from d2faster.files import refuse_overwriting


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser, device=False)
    parser.add_argument("--format", required=True, choices=["torchscript", "onnx", "pt2", "safetensors"])
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument(
        "--dense",
        action="store_true",
        help="write the graphs that the locator runs, not the keypoint graph; a verifier goes beside FILE",
    )
    parser.add_argument("--multiscale", action="store_true", help="detect on a pyramid, inside the graph")
    parser.add_argument("--half", action="store_true", help="store the weights in half precision (onnx, safetensors)")


def run(options: Namespace) -> int:
    refuse_overwriting(options.out, [options.model, options.model.partition(":")[2]])
    with needs_extra("torch", "Exporting"):
        from d2faster.networks.export import export_model

        written = export_model(
            options.model, options.format, options.out, options.dense, options.half, options.multiscale
        )
    for path in written:
        print(f"saved {path}")
    return 0
