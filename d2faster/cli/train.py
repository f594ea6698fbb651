"""Train a model, from a packaged config or one of your own."""

from argparse import ArgumentParser, Namespace

from d2faster.cli.status import FAILED
from d2faster.errors import needs_extra
from d2faster.training.config_files import packaged_configs, with_config_paths

HELP = "-h", "--help"


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [fit | validate] CONFIG [CONFIG ...] [--SETTING=VALUE ...]"
    parser.epilog = (
        f"A config is a YAML file, or one of: {', '.join(packaged_configs())}. Later ones override earlier ones. "
        "With --print_config, a config's settings are shown and nothing is trained."
    )
    parser.add_argument("arguments", nargs="*", metavar="CONFIG", help="such as: smoke --trainer.max_epochs=1")
    parser.prefix_chars = "\0"  # the options are Lightning's to read
    parser.set_defaults(help=parser.format_help)


def run(options: Namespace) -> int:
    if not options.arguments or options.arguments[0] in HELP:
        print(options.help(), end="")
        return 0 if options.arguments else FAILED
    arguments = with_config_paths(options.arguments)
    with needs_extra("torch", "Training"):
        from d2faster.training.command import train
    train(arguments)
    return 0
