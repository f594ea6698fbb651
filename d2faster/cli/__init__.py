"""The `d2faster` command. Each subcommand imports what it needs when it runs, so help is instant."""

import argparse
import io
import sys
import traceback
from collections.abc import Callable

from d2faster import __version__
from d2faster.cli import (
    airtest,
    audit,
    check_data,
    crop,
    demo,
    evaluate,
    export,
    extract,
    hog,
    index,
    locate,
    match,
    read,
    restyle,
    serve,
    train,
)
from d2faster.cli.status import FAILED, report
from d2faster.errors import D2FasterError

COMMANDS = {
    "locate": locate,
    "read": read,
    "crop": crop,
    "audit": audit,
    "serve": serve,
    "demo": demo,
    "airtest": airtest,
    "match": match,
    "extract": extract,
    "index": index,
    "hog": hog,
    "restyle": restyle,
    "evaluate": evaluate,
    "train": train,
    "export": export,
    "check-data": check_data,
}


def main(arguments: list[str] | None = None) -> int:
    return reporting_errors(lambda: _run(arguments))


def _run(arguments: list[str] | None) -> int:
    parser = argparse.ArgumentParser(prog="d2faster", description="Find a UI region in another device's screenshot.")
    parser.add_argument("--version", action="version", version=f"d2faster {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    return options.run(options)


def reporting_errors(run: Callable[[], int]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr does: a pipe on Windows may be cp1252
    try:
        return run()
    except D2FasterError as error:
        report(error)
    except Exception:  # Python's own status for a crash is 1, which scripts would read as "not found"
        traceback.print_exc()
    return FAILED
