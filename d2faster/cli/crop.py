"""Cut templates in the browser, from screenshots, an Android device or the desktop."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli.listening import add_page, show_page
from d2faster.cli.options import add_model
from d2faster.errors import needs_extra


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "With neither a screenshot nor --adb, it captures the desktop."
    parser.add_argument("screens", type=Path, nargs="*", metavar="SCREEN", help="screenshots, or folders of them")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="for the templates (default: here)")
    parser.add_argument("--adb", nargs="?", const="", metavar="SERIAL", help="capture this device, or the only one")
    parser.add_argument("--display", type=int, metavar="N", help="of the desktop or the device; the main one is 0")
    add_page(parser)
    add_model(parser)


def run(options: Namespace) -> int:
    from d2faster.authoring.folder import TemplateFolder
    from d2faster.authoring.screens import Screens
    from d2faster.automation.drivers.choice import adb_device
    from d2faster.automation.screen import Screen
    from d2faster.image_lists import named_images
    from d2faster.images import DecodedImage
    from d2faster.locating.locator import Locator

    with needs_extra("web", "d2faster crop"):
        from d2faster.web.cropping import add_capture, crop_routes

    folder, locator = TemplateFolder(options.out), Locator(options.model, options.device)
    screens = Screens.of_files(named_images(options.screens) if options.screens else {})

    def capture() -> DecodedImage:
        if options.adb is None:
            return Screen(display=options.display, locator=locator).capture()
        return Screen(adb_device(options.adb or None), display=options.display, locator=locator).capture()

    if live := options.adb is not None or options.display is not None or not options.screens:
        add_capture(screens, capture)
    show_page("crop.html", options, crop_routes(screens, folder, locator, capture if live else None))
    return 0
