"""Score a model or a method on data with known answers."""

from argparse import ArgumentParser, Namespace

from d2faster.cli.evaluate import classes, copies, crossmodal, hog, hpatches, locate, poses

PROTOCOLS = {
    "locate": locate,
    "hpatches": hpatches,
    "poses": poses,
    "copies": copies,
    "classes": classes,
    "hog": hog,
    "crossmodal": crossmodal,
}


def add_arguments(parser: ArgumentParser) -> None:
    protocols = parser.add_subparsers(required=True, dest="protocol", metavar="PROTOCOL")
    for name, module in PROTOCOLS.items():
        protocol = protocols.add_parser(name, help=module.__doc__, description=module.__doc__)
        protocol.add_argument("--json", action="store_true", help="print one JSON object")
        module.add_arguments(protocol)


def run(options: Namespace) -> int:
    PROTOCOLS[options.protocol].run(options)
    return 0
