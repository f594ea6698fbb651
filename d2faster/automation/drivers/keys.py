"""Keys by their names on the web, and what each driver calls them."""

import re
import string
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from d2faster.automation.drivers.protocol import UnsupportedError
from d2faster.errors import D2FasterError


class Key(NamedTuple):
    android: int  # KeyEvent's code
    webdriver: str | None = None
    pyautogui: str | None = None
    mac: str | None = None  # what follows XCUIKeyboardKey


KEYS = {
    "Enter": Key(66, "\ue006", "enter", "Return"),
    "Tab": Key(61, "\ue004", "tab", "Tab"),
    "Space": Key(62, "\ue00d", "space", "Space"),
    "Escape": Key(111, "\ue00c", "esc", "Escape"),
    "Backspace": Key(67, "\ue003", "backspace", "Delete"),
    "Delete": Key(112, "\ue017", "delete", "ForwardDelete"),
    "Insert": Key(124, "\ue016", "insert"),
    "Home": Key(122, "\ue011", "home", "Home"),
    "End": Key(123, "\ue010", "end", "End"),
    "PageUp": Key(92, "\ue00e", "pageup", "PageUp"),
    "PageDown": Key(93, "\ue00f", "pagedown", "PageDown"),
    "ArrowLeft": Key(21, "\ue012", "left", "LeftArrow"),
    "ArrowUp": Key(19, "\ue013", "up", "UpArrow"),
    "ArrowRight": Key(22, "\ue014", "right", "RightArrow"),
    "ArrowDown": Key(20, "\ue015", "down", "DownArrow"),
    **{f"F{n}": Key(130 + n, chr(0xE030 + n), f"f{n}", f"F{n}") for n in range(1, 13)},
    "Shift": Key(59, "\ue008", "shift", "Shift"),
    "Control": Key(113, "\ue009", "ctrl", "Control"),
    "Alt": Key(57, "\ue00a", "alt", "Option"),
    "Meta": Key(117, "\ue03d", "win", "Command"),
    "Back": Key(4),
    "HomeScreen": Key(3),
    **{digit: Key(7 + number, digit, digit) for number, digit in enumerate(string.digits)},
    **{letter: Key(29 + number, letter, letter) for number, letter in enumerate(string.ascii_lowercase)},
    **{mark: Key(code, mark, mark) for mark, code in zip(",.`-=[]\\;'/", (55, 56, *range(68, 77)), strict=True)},
}
MODIFIERS = "Shift", "Control", "Alt", "Meta"
# The names in other tools, which a mistake's message translates.
SYNONYMS = {"return": "Enter", "cmd": "Meta", "command": "Meta", "option": "Alt", "del": "Delete", " ": "Space"} | {
    key.pyautogui: name for name, key in KEYS.items() if key.pyautogui
}
KEYBOARD_SECONDS = 0.5  # for a phone's keyboard to open and connect to the tapped field
TYPED_KEYS = {"\n": "Enter", "\t": "Tab"}
# Control characters, halves of characters, and those that WebDriver would take for keys.
UNTYPABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ue000-\ue05d]")


def parse_keys(combination: str) -> tuple[str, list[str]]:
    """The key and the modifiers of a name such as "Control+a". A capital letter alone has Shift."""
    if not isinstance(combination, str):
        raise D2FasterError(f'press takes a key\'s name, such as "Enter", not {combination!r}; to tap, write tap(...)')
    if len(combination) == 1 and combination in string.ascii_uppercase:
        return combination.lower(), ["Shift"]
    *modifiers, key = (_key_name(part, combination) for part in combination.split("+"))
    if others := [name for name in modifiers if name not in MODIFIERS]:
        raise D2FasterError(f"press({combination!r}): {others[0]} is none of the modifiers {', '.join(MODIFIERS)}")
    return key, list(dict.fromkeys(modifiers))


def _key_name(given: str, combination: str) -> str:
    names = {name.lower(): name for name in KEYS}
    if name := names.get(given.lower()):
        return name
    known = SYNONYMS | names
    if close := get_close_matches(given.lower(), known, 1, 0.8):
        raise D2FasterError(f"press({combination!r}): the key {given!r} is unknown; write {known[close[0]]!r}")
    raise D2FasterError(f"press({combination!r}): is no key's name; to enter text, write type({combination!r})")


def checked_text(text: str) -> str:
    """With a line feed for every kind of line ending."""
    if not isinstance(text, str):
        raise D2FasterError(f'type takes a string, not {type(text).__name__}; write type("words", into="field.png")')
    text = re.sub("\r\n?", "\n", text)
    if found := UNTYPABLE.search(text):
        raise D2FasterError(f'type: U+{ord(found[0]):04X} is no text; for a key, write press("Enter") or the like')
    return text


def runs(text: str) -> list[str]:
    """The text in pieces, each either one of `TYPED_KEYS` or free of them."""
    return re.findall("[\n\t]|[^\n\t]+", text)


def codes(system: str, names: Iterable[str]) -> list[str]:
    """What one of `Key`'s fields calls these keys."""
    found = {name: getattr(KEYS[name], system) for name in names}
    if missing := [name for name, code in found.items() if code is None]:
        raise UnsupportedError(f"this driver has no {missing[0]} key")
    return list(found.values())
