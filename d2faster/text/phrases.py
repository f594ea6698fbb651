"""When what was read is the words that were asked for."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from d2faster.text.recognition import SEPARATOR

CJK = "\u2e80-\u9fff\uf900-\ufaff"  # these scripts have no spaces, so any neighbour may belong to the word
LETTER = rf"[^\W{CJK}]"  # or digit
IDEOGRAPH = rf"(?:(?=\w)[{CJK}])"
# What many fonts draw alike, each as the first of its group.
ALIKE = ("lI", "-\u2010\u2011\u2012\u2013\u2014\u2212", "'\u2018\u2019", '"\u201c\u201d')
FOLDED = str.maketrans({character: group[0] for group in ALIKE for character in group})


def folded(text: str) -> str:
    """Without differences of typography, such as wide forms, ligatures and curly quotes. A square stays one."""
    kept = (
        character if unicodedata.category(character) == "No" else unicodedata.normalize("NFKC", character)
        for character in unicodedata.normalize("NFC", text)
    )
    return "".join(kept).translate(FOLDED)


class Phrase:
    """Searches folded text, in which a new line stands for a wrap."""

    def __init__(self, words: str) -> None:
        self.words = folded(words)
        pieces = re.findall(rf"{LETTER}+|\S", self.words)
        body = re.escape(pieces[0])
        for before, piece in pairwise(pieces):
            # Beside a mark or an ideograph, a space is as easily missed as imagined.
            between_words = re.match(LETTER, before) and re.match(LETTER, piece)
            body += (r"\s+" if between_words else r"\s*") + re.escape(piece)
        self._anywhere = re.compile(body)
        self._whole = re.compile(_not_after(self.words) + body + _not_before(self.words))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where it stands as whole words."""
        return (found.span() for found in self._whole.finditer(text))

    def is_part_of(self, text: str) -> bool:
        return bool(self._anywhere.search(text))


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a span has no other word in its phrase. A lone sign or ideograph beside it is usually an icon."""
    rest = text[:start].rpartition(SEPARATOR)[2] + " " + text[end:].partition(SEPARATOR)[0]
    return not re.search(r"\w\w|\d", rest)


def _not_after(words: str) -> str:
    if re.match(IDEOGRAPH, words):
        return rf"(?<!{IDEOGRAPH})"
    joined = rf"(?<!{LETTER})(?<!{LETTER}[-'.@])"
    if words[0].isdigit():
        return joined + r"(?<![-+.])(?<![-+][$€£¥])(?<!\d[,:/])"
    if re.match(r"[$€£¥]\s*\d", words):
        return "(?<![-+])"
    return joined if re.match(LETTER, words) else r"(?<!\d)" * bool(re.match(r".\d", words))


def _not_before(words: str) -> str:
    if re.match(IDEOGRAPH, words[-1]):
        return rf"(?!{IDEOGRAPH})"
    if re.match(LETTER, words[-1]):
        return rf"(?![-'.@]?{LETTER})" + r"(?![,:/]\d)" * words[-1].isdigit()
    return r"(?!\d)" * bool(re.search(r"\d[.,]$", words))
