"""Random labels in many scripts, and look-alikes of them."""

import string
from collections.abc import Sequence
from random import Random

_UI_TEXT = """
about account add alarm all apply archive back battery calendar camera cancel cart change clear close confirm
contacts continue copy create delete details display done download edit email export file filter find folder general
help history home import inbox info install item language library list log in out menu message more music name
network new next no notes of off ok on open order password paste pay photos play print privacy profile quit read
remove rename reply report reset save search select send settings share show sign sort sound start status stop
storage submit system text the to today tools total undo update upload user view volume with yes your
"""
UI_WORDS = tuple(_UI_TEXT.split())


def _run(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


def _common(encoding: str, rows: range) -> str:
    """National character sets list their everyday characters in a block of 94-character rows."""
    return b"".join(bytes((row, cell)) for row in rows for cell in range(0xA1, 0xFF)).decode(encoding)


ALPHABETS = {
    "latin": string.ascii_lowercase,
    "cyrillic": _run(0x430, 0x44F),
    "greek": _run(0x3B1, 0x3C9),
    "korean": _common("euc_kr", range(0xB0, 0xC9)),
    "chinese": _common("gb2312", range(0xB0, 0xD7)),
    "japanese": (_run(0x3041, 0x3093) + _run(0x30A1, 0x30F3)) * 12 + _common("euc_jp", range(0xB0, 0xCF)),
    "arabic": _run(0xFE8F, 0xFEF4),
    "hebrew": _run(0x5D0, 0x5EA),
    "thai": _run(0xE01, 0xE2E),
    "devanagari": _run(0x915, 0x939),
}
SCRIPT_SHARES = {"latin": 70, "korean": 6, "chinese": 10, "japanese": 5, "cyrillic": 3, "arabic": 2}
SQUARE_SCRIPTS = ("korean", "chinese", "japanese")
NUMBER_FORMATS = ("#", "##", "###", "#%", "##%", "$#,###", "$##.##", "##:##", "#.#", "##/##", "(#)", "+##", "v#.##")
CONFUSABLE = ("0689", "3589", "17", "27", "56", "49", "aeocs", "nmhru", "iltfjr", "bdpqgh", "vywux", "kxz")
CONFUSABLE_CAPITALS = ("OQCGD", "EFLT", "PRBD", "MNHW", "UVYJ", "KXZ", "AS")
# Pairs that one small stroke tells apart, once alignment has made them equally wide.
NEAREST = (
    "mn nh nr nu ec eo ea ao co tf tl it ij uv vy vw sz bh bd pq gq hk "
    "38 68 56 08 89 17 NH NM EF OQ OD CG CO PR PF BR TI UV"
)


def random_label(rng: Random, script: str, words: Sequence[str], most_words: int) -> str:
    """A label of at least one word; `words` is the vocabulary of the Latin script."""
    count = rng.randint(1, most_words)
    if script == "latin":
        parts = [rng.choice(words if rng.random() < 0.5 else UI_WORDS) for _ in range(count)]
    else:
        longest = 4 if script in SQUARE_SCRIPTS else 8
        parts = ["".join(rng.choices(ALPHABETS[script], k=rng.randint(2, longest))) for _ in range(count)]
    if script in ("latin", *SQUARE_SCRIPTS) and rng.random() < 0.3:
        number = "".join(rng.choice(string.digits) if c == "#" else c for c in rng.choice(NUMBER_FORMATS))
        parts.insert(rng.randint(0, count), number)
        if rng.random() < 0.3:
            parts = [number]
    label = (" " if script != "latin" or rng.random() < 0.92 else rng.choice("-._/")).join(parts)
    if script == "latin" and rng.random() < 0.1:
        label += rng.choice([":", "...", "?", "!", "."])
    return rng.choices([str.capitalize, str.title, str.upper, str.lower], [5, 3, 1.5, 1.5])[0](label)


def look_alike(rng: Random, label: str, script: str) -> str:
    """Another label that is easily taken for this one. Characters that stay keep their index."""
    places = [index for index, character in enumerate(label) if character.isalnum()]
    digits = [index for index in places if label[index].isdigit()]
    if not places:
        return label + rng.choice(string.digits)
    kind = rng.random()
    if kind < 0.06 and len(places) > 2:
        return label[: places[-1]]
    if kind < 0.09:
        return label + rng.choice(["...", "?", "!", ":", "+", "%", " *", " >"])
    if kind < 0.16:
        return label + rng.choice(["", " "]) + _other_character(rng, label[places[-1]], script)
    first = rng.choice(digits if digits and rng.random() < 0.7 else places)
    count = 1 if kind < 0.8 else rng.randint(2, 8)
    changed = set(places) & set(range(first, first + count))
    return "".join(_other_character(rng, c, script) if i in changed else c for i, c in enumerate(label))


def unrelated(rng: Random, label: str, script: str) -> str:
    """As long as the label, with other characters throughout."""
    return "".join(_other_character(rng, one, script) if one.isalnum() else one for one in label)


def _other_character(rng: Random, character: str, script: str) -> str:
    alphabet = string.digits if character.isdigit() else ALPHABETS[script]
    if character.isupper():
        alphabet = alphabet.upper()
    groups = [group for group in CONFUSABLE + CONFUSABLE_CAPITALS if character in group]
    nearest = "".join(pair for pair in NEAREST.split() if character in pair)
    if nearest and rng.random() < 0.45:
        alphabet = nearest
    elif rng.random() < 0.5:
        if groups:
            alphabet = rng.choice(groups)
        elif len(alphabet) > 1000 and character in alphabet:
            # Neighbours in Unicode share a radical or all but one letter of a syllable.
            alphabet = "".join(chr(ord(character) + step) for step in (-28, -4, -2, -1, 1, 2, 4, 28))
    return rng.choice(alphabet.replace(character, ""))
