"""Prints the widgets of the running GTK program as JSON. It runs in the system's Python, which has PyGObject."""

import json
import time
from collections.abc import Iterator
from typing import Any

import gi

gi.require_version("Atspi", "2.0")
from gi.repository import Atspi  # noqa: E402

KINDS = {
    "label": "text",
    "menu": "text",
    "push button": "button",
    "toggle button": "button",
    "check box": "row",
    "radio button": "row",
    "table column header": "row",
    "page tab": "row",
}


def widgets(node: Any, key: str) -> Iterator[dict[str, Any]]:
    states, kind = node.get_state_set(), KINDS.get(node.get_role_name())
    if key and not states.contains(Atspi.StateType.SHOWING):
        return
    if kind and (name := node.get_name().strip()):
        box = node.get_extents(Atspi.CoordType.SCREEN)
        if node.get_role_name() == "label":  # its own box is often far wider than its text
            box = Atspi.Text.get_range_extents(node, 0, Atspi.Text.get_character_count(node), Atspi.CoordType.SCREEN)
        ticked = ["\0ticked"] * (kind == "row" and states.contains(Atspi.StateType.CHECKED))
        edges = [box.x, box.y, box.x + box.width, box.y + box.height]
        yield {"key": key, "kind": kind, "content": [name, *ticked], "edges": edges}
    if node.get_role_name() not in ("menu", "table", "tree table", "combo box"):
        for index in range(min(node.get_child_count(), 80)):
            if child := node.get_child_at_index(index):
                yield from widgets(child, f"{key}.{index}")


if __name__ == "__main__":
    desktop, found = Atspi.get_desktop(0), list[dict[str, Any]]()
    for _ in range(40):
        time.sleep(0.5)
        programs = map(desktop.get_child_at_index, range(desktop.get_child_count()))
        before, found = found, [one for program in programs for one in widgets(program, "")]
        if found and found == before:
            break
    print(json.dumps(found))
