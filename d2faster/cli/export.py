"""Export a model for images of any size."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.errors import needs_extra
from d2faster.model_header import DEFAULT_MODEL


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="a name, model file or checkpoint (default: %(default)s)"
    )
    parser.add_argument("--format", required=True, choices=["torchscript", "onnx", "pt2"])
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument(
        "--dense",
        action="store_true",
        help="write the graphs that the locator runs, not the keypoint graph; a verifier goes beside FILE",
    )


def run(options: Namespace) -> int:
    with needs_extra("torch", "Exporting"):
        from d2faster.networks.export import export_model

        written = export_model(options.model, options.format, options.out, options.dense)
    for path in written:
        print(f"saved {path}")
    return 0
