"""After a redesign, see which templates are found, ambiguous or lost, and accept new crops."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli.listening import add_page, show_page
from d2faster.cli.options import add_model
from d2faster.cli.status import FOUND, NOT_FOUND
from d2faster.errors import D2FasterError, needs_extra


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("templates", type=Path, metavar="TEMPLATES", help="a folder of crops and needles")
    parser.add_argument("screens", type=Path, nargs="+", metavar="SCREENS", help="new screenshots, or folders of them")
    parser.add_argument("--check", action="store_true", help="show no page, and exit with 1 if any is lost or unusable")
    add_page(parser)
    add_model(parser)


def run(options: Namespace) -> int:
    from d2faster.authoring.audit import audit
    from d2faster.authoring.folder import TemplateFolder
    from d2faster.authoring.screens import Screens
    from d2faster.locating.locator import Locator

    if not options.check:
        with needs_extra("web", "The audit's page, unlike --check,"):
            from d2faster.web.auditing import audit_routes
            from d2faster.web.cropping import crop_routes

    folder, locator = TemplateFolder(options.templates), Locator(options.model, options.device)
    templates, files = _apart(folder.templates() if folder.root.is_dir() else [], folder.root, options.screens)
    screens = Screens.of_files(files)
    findings = audit(templates, screens, locator, progress=True)
    for finding in findings:
        print(f"{finding.status:9} {finding.path}: {finding.summary(screens.names)}")
    if options.check:
        return NOT_FOUND if any(finding.status in ("lost", "unusable") for finding in findings) else FOUND
    routers = audit_routes(findings, screens, folder, locator), crop_routes(screens, folder, locator, None)
    show_page("audit.html", options, *routers)
    return 0


def _apart(templates: list[Path], root: Path, screens: list[Path]) -> tuple[list[Path], dict[str, Path]]:
    """One folder may lie in the other. A file that counted as both would always be found."""
    from d2faster.image_lists import named_images

    files, root = named_images(screens), root.resolve()
    if any(root.is_relative_to(given.resolve()) for given in screens):
        files = {name: path for name, path in files.items() if not path.resolve().is_relative_to(root)}
    taken = {path.resolve() for path in files.values()}
    if not (templates := [path for path in templates if path.resolve() not in taken]):
        raise D2FasterError(f"{root}: holds no templates")
    if not files:
        raise D2FasterError(f"{screens[0]}: holds no screenshots apart from the templates")
    return templates, files
