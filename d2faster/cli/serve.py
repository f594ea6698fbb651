"""Answer look-ups over HTTP, for test suites in other languages."""

from argparse import ArgumentParser, Namespace

from d2faster.cli.listening import add_address
from d2faster.cli.options import add_model, positive
from d2faster.errors import needs_extra


def add_arguments(parser: ArgumentParser) -> None:
    add_address(parser, port=8320)
    parser.add_argument("--max-mb", type=positive, default=32, metavar="MB", help="of a request (default: %(default)s)")
    add_model(parser)


def run(options: Namespace) -> int:
    from d2faster.locating.locator import Locator

    with needs_extra("web", "d2faster serve"):
        from d2faster.web.server import Server
        from d2faster.web.service import service_app

    app = service_app(Locator(options.model, options.device))
    server = Server(app, options.host, options.port, options.allow_host, options.max_mb * 1_000_000)
    print(f"Listening on {server.url} and described at /openapi.json. Ctrl+C stops it.", flush=True)
    server.run()
    return 0
