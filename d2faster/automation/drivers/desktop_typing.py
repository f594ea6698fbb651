"""Types any character on the desktop. PyAutoGUI drops all but ASCII, and assumes a US keyboard on X11."""

import atexit
import ctypes
import struct
import sys
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import takewhile

from d2faster.automation.drivers.protocol import UnsupportedError
from d2faster.errors import D2FasterError

INPUT_KEYBOARD, KEYEVENTF_KEYUP, KEYEVENTF_UNICODE = 1, 2, 4  # Windows'
UNICODE_KEYSYMS, SHIFT_KEYSYM = 0x1000000, 0xFFE1  # X11's
REBINDING_SECONDS = 0.3  # before and after, for programs to catch up with what the key codes mean


def type_characters(text: str) -> None:
    if sys.platform == "win32":
        _type_on_windows(text)
    elif sys.platform == "darwin":
        _type_on_macos(text)
    else:
        _x11_keyboard().type(text)


def _type_on_windows(text: str) -> None:
    structures = import_module("pyautogui._pyautogui_win")
    for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le")):
        for flags in (KEYEVENTF_UNICODE, KEYEVENTF_UNICODE | KEYEVENTF_KEYUP):
            event = structures.INPUT(type=INPUT_KEYBOARD, ki=structures.KEYBDINPUT(wScan=unit, dwFlags=flags))
            if not vars(ctypes)["windll"].user32.SendInput(1, ctypes.pointer(event), ctypes.sizeof(event)):
                raise D2FasterError("Windows refused the typing; the session may be locked")


def _type_on_macos(text: str) -> None:
    quartz = import_module("Quartz")
    for character in text:
        for down in (True, False):
            event = quartz.CGEventCreateKeyboardEvent(None, 0, down)
            quartz.CGEventKeyboardSetUnicodeString(event, len(character.encode("utf-16-le")) // 2, character)
            quartz.CGEventPost(quartz.kCGHIDEventTap, event)


class X11Keyboard:
    """A character that no key has is bound to a spare key code.

    Programs ask what a code means when they get to its event, so bindings stay until codes run out or Python ends.
    """

    def __init__(self) -> None:
        self._x, self._xtest = import_module("Xlib.X"), import_module("Xlib.ext.xtest")
        self._display = import_module("Xlib.display").Display()
        self._borrowed: list[int] = []
        atexit.register(self._give_back_at_exit)

    def type(self, text: str) -> None:
        keysyms = [ord(character) + UNICODE_KEYSYMS * (ord(character) > 0xFF) for character in text]
        while keysyms:
            chords = self._chords(keysyms) or (self._give_back() and self._chords(keysyms))
            if not chords:
                raise UnsupportedError("the keyboard has no key for a character of the text, and no spare key code")
            for codes in chords:
                for code in codes:
                    self._xtest.fake_input(self._display, self._x.KeyPress, code)
                for code in reversed(codes):
                    self._xtest.fake_input(self._display, self._x.KeyRelease, code)
                self._display.sync()
            keysyms = keysyms[len(chords) :]

    def _chords(self, keysyms: list[int]) -> list[list[int]]:
        """The keys to hold for each of the first keysyms, as far as the spare codes last."""
        mapping, shift, borrowed = self._mapping(), self._display.keysym_to_keycode(SHIFT_KEYSYM), len(self._borrowed)
        known = {row[1]: [shift, code] for code, row in reversed(mapping.items())}
        known |= {row[0]: [code] for code, row in reversed(mapping.items())}
        spare, chords = [code for code, row in mapping.items() if not any(row)], []
        for keysym in takewhile(lambda one: one in known or spare, keysyms):
            if keysym not in known:
                self._borrowed.append(code := spare.pop())
                self._display.change_keyboard_mapping(code, [(keysym, keysym)])
                known[keysym] = [code]
            chords.append(known[keysym])
        if len(self._borrowed) > borrowed:
            self._display.sync()
            time.sleep(REBINDING_SECONDS)
        return chords

    def _mapping(self) -> dict[int, list[int]]:
        """Each key code's keysyms: plain, with Shift, and others."""
        info = self._display.display.info
        rows = self._display.get_keyboard_mapping(info.min_keycode, info.max_keycode - info.min_keycode + 1)
        return {code: list(row) for code, row in enumerate(rows, info.min_keycode)}

    def _give_back(self) -> list[int]:
        codes, self._borrowed = self._borrowed, []
        if codes:
            time.sleep(REBINDING_SECONDS)
            for code in codes:
                self._display.change_keyboard_mapping(code, [(0, 0)])
            self._display.sync()
        return codes

    def _give_back_at_exit(self) -> None:
        """A virtual screen may have ended first. PyAutoGUI's Xlib trips over that with a TypeError."""
        with suppress(import_module("Xlib.error").ConnectionClosedError, TypeError):
            self._give_back()


_x11_keyboard = cache(X11Keyboard)
