"""What the commands that listen for HTTP share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import APIRouter


def add_address(parser: ArgumentParser, port: int) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=port, help="0 takes a free one (default: %(default)s)")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="another name that clients call it by"
    )


def add_page(parser: ArgumentParser) -> None:
    add_address(parser, port=0)
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="only print the page's address")


def show_page(page: str, options: Namespace, *routers: "APIRouter") -> None:
    """Until Ctrl+C."""
    import threading
    import webbrowser

    from d2faster.web.server import Server
    from d2faster.web.site import MAX_REQUEST_BYTES, site_app

    app, secret = site_app(*routers)
    server = Server(app, options.host, options.port, options.allow_host, MAX_REQUEST_BYTES)
    print(f"Open {(url := f'{server.url}{secret}/{page}')} and press Ctrl+C here when you are done.", flush=True)
    if options.browser:  # some browsers return only when they are closed
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.run()
