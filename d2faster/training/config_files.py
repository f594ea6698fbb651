"""Finds the packaged configs by name."""

from itertools import takewhile
from pathlib import Path

from d2faster.errors import D2FasterError

PACKAGE = Path(__file__).parent.parent
ACTIONS = "fit", "validate"  # those of Lightning's that our modules have


def packaged_configs() -> dict[str, Path]:
    """A wheel has them inside the package, and a checkout beside it."""
    folder = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def with_config_paths(arguments: list[str]) -> list[str]:
    """Lightning's arguments for `[ACTION] CONFIG... [OPTION...]`, where --config may take a name too."""
    action, rest = (arguments[0], arguments[1:]) if arguments[0] in ACTIONS else ("fit", arguments)
    names = list(takewhile(lambda argument: not argument.startswith("-"), rest))
    result, options = [action, *(f"--config={_path(name)}" for name in names)], iter(rest[len(names) :])
    for option in options:
        flag, equals, name = option.partition("=")
        is_config = flag in ("-c", "--config")
        result.append(f"--config={_path(name if equals else next(options, ''))}" if is_config else option)
    return result


def _path(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    if path := (configs := packaged_configs()).get(name.removesuffix(".yaml")):
        return path
    raise D2FasterError(f"{name}: neither a file nor a packaged config ({', '.join(configs)})")
