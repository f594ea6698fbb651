"""Run Airtest's own command with d2faster as its matcher, such as: d2faster airtest run login.air --log logs"""

from argparse import REMAINDER, ArgumentParser, Namespace

from d2faster.cli.options import add_model


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser, device=False)
    parser.add_argument("arguments", nargs=REMAINDER, metavar="...", help="what you would give to `airtest`")


def run(options: Namespace) -> int:
    from d2faster.automation.airtest import install
    from d2faster.locating.locator import Locator

    install(Locator(options.model))
    from airtest.cli.__main__ import main

    main(options.arguments)  # a failed script exits with Airtest's own status
    return 0
