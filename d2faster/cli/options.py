"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from dataclasses import fields
from typing import TYPE_CHECKING, Any, get_args

from d2faster.models.header import DEFAULT_MODEL, PHOTO_MODEL

if TYPE_CHECKING:
    from d2faster.features.keypoints import Extractor


def add_model(parser: ArgumentParser, device: bool = True) -> None:
    parser.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        help="screen, faster-d2net, d2net, a model file or a checkpoint (default: %(default)s)",
    )
    if device:
        add_device(parser)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", help="cpu or cuda (default: %(default)s)")


def add_extractor(parser: ArgumentParser, model: str | None = PHOTO_MODEL, top_k: int | None = None) -> None:
    parser.add_argument(
        "--model",
        default=model,
        help=f"screen, faster-d2net, d2net, a model file, sift or orb (default: {model or 'whatever the pair needs'})",
    )
    add_device(parser)
    parser.add_argument("--multiscale", action=BooleanOptionalAction, help="default: on for screen, off for the others")
    parser.add_argument(
        "--top-k", type=int, default=top_k, metavar="K", help=f"keep the best (default: {top_k or 'all'})"
    )
    parser.add_argument("--max-edge", type=int, default=1600, metavar="PX", help="shrink to this (default: 1600)")
    parser.add_argument("--max-sum-edges", type=int, default=2800, metavar="PX", help="for W + H (default: 2800)")
    parser.add_argument("--no-relu", dest="relu", action="store_false", help="leave d2net's last map unrectified")


def extractor(options: Namespace, model: str | None = None) -> "Extractor":
    from d2faster.features.classic import Classic, ClassicExtractor
    from d2faster.features.keypoints import FeatureExtractor

    model = model or options.model
    if model in get_args(Classic):
        return ClassicExtractor(model, options.top_k, options.max_edge, options.max_sum_edges)
    settings = {name: getattr(options, name) for name in ("multiscale", "top_k", "max_edge", "max_sum_edges", "relu")}
    return FeatureExtractor(model, options.device, **settings)


def given_settings(options: Namespace, settings: Any) -> dict[str, Any]:
    """The options that were given for a dataclass's fields."""
    return {field.name: value for field in fields(settings) if (value := getattr(options, field.name)) is not None}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def add_every(parser: ArgumentParser) -> None:
    parser.add_argument("--every", type=positive, default=1, metavar="N", help="only every Nth case")
