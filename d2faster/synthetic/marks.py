"""Labels in which one small mark matters, and their near twins."""

import re
import string
import unicodedata
from random import Random

from d2faster.synthetic.wording import ALPHABETS, SQUARE_SCRIPTS

AMOUNTS = (
    *("#", "#", "##", "##", "###", "####", "#.#", "##.#", "#.##", "##.##", "###.##", "#,###", "##,##", "##:##"),
    *("$##.##", "$###", "$#.##", "-#", "-##", "-##.##", "+##%", "-##%", "##%", "#/#", "x#", "#.#.#"),
)
# A letter, and the forms that only an accent tells from it.
ACCENTED = ("aáàäâåã", "eéèêë", "iíïî", "oóöôõ", "uúüù", "nñ", "cç", "sš")
PUNCTUATION = ".,:!?-_/"
# Letters that run together into the look of others.
LIGATURES = (("rn", "m"), ("cl", "d"), ("vv", "w"), ("nn", "m"), ("li", "h"), ("ri", "n"), ("ll", "l"), ("ii", "u"))
PREFIXES, SUFFIXES = ("un", "re", "dis", "in", "de", "non", "a"), ("s", "d", "ed", "ing", "er", "r", "l")
VOICED = "ばぱびぴぶぷべぺぼぽバパビピブプベペボポ"  # pairs that only the shape of their mark tells apart
HANGUL, VOWELS, FINALS = 0xAC00, 21, 28  # syllables are ordered by initial, then vowel, then final


def amount(rng: Random) -> str:
    return "".join(rng.choice(string.digits) if mark == "#" else mark for mark in rng.choice(AMOUNTS))


def accented(rng: Random, label: str) -> str:
    """With an accent on one letter, if any takes one."""
    if not (places := [at for at, letter in enumerate(label) if _forms(letter)]):
        return label
    return label[: (at := rng.choice(places))] + rng.choice(_forms(label[at])[1:]) + label[at + 1 :]


def near_twin(rng: Random, label: str, script: str) -> str | None:
    """The label with a mark, a sign, an accent or a letter more, less or elsewhere. None if nothing changed."""
    edits = [_separator, _separator, _sign] if any(map(str.isdigit, label)) and rng.random() < 0.8 else []
    if script == "latin" and not label.isascii() and rng.random() < 0.8:
        edits = [_other_accent]
    edits = edits or (
        [_diacritic] if script in SQUARE_SCRIPTS else [accented, _ligature, _ligature, _swap, _letter, _punctuation]
    )
    twin = rng.choice(edits)(rng, label)
    return twin if twin.strip() and twin.lower() != label.lower() else None


def run_on(rng: Random, label: str, script: str) -> tuple[str, str]:
    """What may stand before and after a label, so that it is only part of a longer word or number."""
    before = rng.random() < 0.6
    if (label[0] if before else label[-1]).isdigit():
        digit = rng.choice(string.digits)
        added = rng.choice([digit, digit, digit + rng.choice(string.digits), "-" if before else f".{digit}", "1"])
    elif script == "latin":
        added = rng.choice([rng.choice(PREFIXES if before else SUFFIXES), rng.choice(string.ascii_lowercase)])
        added = added.upper() if label.isupper() else added.capitalize() if before and rng.random() < 0.6 else added
    else:
        added = rng.choice(ALPHABETS[script])
    return (added, "") if before else ("", added)


def _separator(rng: Random, label: str) -> str:
    marks = [found.start() for found in re.finditer(r"(?<=\d)[.,:](?=\d)", label)]
    if marks:
        at = rng.choice(marks)
        label, moved = label[:at] + label[at + 1 :], rng.random() < 0.3
        if not moved:
            return label
    gaps = [found.start() for found in re.finditer(r"(?<=\d)(?=\d)", label)]
    return label[: (at := rng.choice(gaps))] + rng.choice("....,:") + label[at:] if gaps else label


def _sign(rng: Random, label: str) -> str:
    number = rng.choice(list(re.finditer(r"([-+]?)\d[\d.,:]*", label)))
    other = rng.choice([sign for sign in ("", "-", "+") if sign != number[1]] if number[1] else "---+")
    return label[: number.start()] + other + label[number.end(1) :]


def _other_accent(rng: Random, label: str) -> str:
    """Or none, as when a text has lost its encoding."""
    at = rng.choice([at for at, letter in enumerate(label) if not letter.isascii()])
    forms = _forms(label[at]) or label[at]
    return label[:at] + rng.choice([forms[0], forms[0], rng.choice(forms)]) + label[at + 1 :]


def _forms(letter: str) -> str:
    forms = next((forms for forms in ACCENTED if letter.lower() in forms), "")
    return forms.upper() if letter.isupper() else forms


def _ligature(rng: Random, label: str) -> str:
    pairs = [pair for both in LIGATURES for pair in (both, both[::-1]) if pair[0] in label]
    return label.replace(*rng.choice(pairs), 1) if pairs else label


def _swap(rng: Random, label: str) -> str:
    places = [at for at in range(len(label) - 1) if label[at : at + 2].isalpha()]
    return label[: (at := rng.choice(places))] + label[at + 1] + label[at] + label[at + 2 :] if places else label


def _letter(rng: Random, label: str) -> str:
    """A narrow one more or less, within a word."""
    places = [at for at in range(1, len(label) - 1) if label[at - 1 : at + 2].isalpha()]
    if not places:
        return label
    at, added = rng.choice(places), rng.choice("iltrfe")
    return label[:at] + (
        label[at + 1 :] if rng.random() < 0.5 else (added.upper() if label.isupper() else added) + label[at:]
    )


def _punctuation(rng: Random, label: str) -> str:
    if marks := [at for at, mark in enumerate(label) if mark in PUNCTUATION]:
        return label[: (at := rng.choice(marks))] + label[at + 1 :]
    places = [at for at, letter in enumerate(label[:-1]) if letter == " "]
    return (
        label[: (at := rng.choice(places))] + rng.choice([", ", ". ", ": ", "-", "_"]) + label[at + 1 :]
        if places
        else label
    )


def _diacritic(rng: Random, label: str) -> str:
    """Another voicing mark on a kana, or another vowel in a Korean syllable."""
    options = []
    for at, character in enumerate(label):
        if 0 <= (number := ord(character) - HANGUL) < 19 * VOWELS * FINALS:
            vowel = number // FINALS % VOWELS
            twins = [chr(ord(character) + FINALS * ((vowel + step) % VOWELS - vowel)) for step in (-4, -2, -1, 1, 2, 4)]
        else:
            base = unicodedata.normalize("NFD", character)[0]
            twins = [unicodedata.normalize("NFC", base + mark) for mark in ("", "\u3099", "\u309a")]
        if character in VOICED and rng.random() < 0.7:
            return label.replace(character, VOICED[VOICED.index(character) ^ 1], 1)
        options += [label[:at] + twin + label[at + 1 :] for twin in twins if len(twin) == 1 and twin != character]
    return rng.choice(options) if options else label
