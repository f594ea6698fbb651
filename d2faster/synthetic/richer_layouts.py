"""Pages beyond tidy apps: dashboards with amounts, lights and bars, game screens, and boards."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from d2faster.synthetic.assets import Assets
from d2faster.synthetic.chance import log_uniform
from d2faster.synthetic.glyph_twins import close_twins
from d2faster.synthetic.layout import Column, random_page, text_width
from d2faster.synthetic.marks import LIGATURES, VOICED, accented, amount
from d2faster.synthetic.page import Bar, Guide, Icon, Page, Panel, Picture, Scenery, Shape, Sprite, Text
from d2faster.synthetic.sprites import SpriteLook
from d2faster.synthetic.wording import ALPHABETS, SQUARE_SCRIPTS

KEYS = "+-=*/.,:;<>()%#!?xC"
GAME_SHARE = 0.34


def any_page(rng: Random, assets: Assets, width: float, height: float, game_share: float = GAME_SHARE) -> Page:
    if rng.random() >= game_share:
        return random_page(rng, assets, width, height, WordColumn if rng.random() < 0.3 else DashboardColumn)
    if rng.random() < 0.3:
        return _board(rng, assets, width, height)
    return replace(random_page(rng, assets, width, height, GameColumn), scenery=Scenery(rng.getrandbits(32)))


class DashboardColumn(Column):
    def blocks(self) -> dict[Callable[[], float], float]:
        self.gaps = self.rng.choice(
            [self.gaps, self.gaps, (-1, 3)]
        )  # in a crowded column, neighbours show beside a crop
        return {
            **super().blocks(),
            self.field: 4,
            self.chips: 1.2,
            self.amounts: 9,
            self.short_words: 4,
            self.bar: 12,
            self.keys: 2,
        }

    def text(self, x: Guide, y: float, room: float, color: str = "text", align: float = 0, words: int = 3) -> Text:
        text = super().text(x, y, room, color, align, words)
        return replace(text, label=self._accented(text.label)) if self.rng.random() < 0.15 else text

    def _accented(self, label: str) -> str:
        other = accented(self.rng, label)
        return other if self.script == "latin" and self.font.characters.issuperset(other) else label

    def icon(self, x: Guide, y: float, size: float, color: str = "text") -> Icon | Picture | Sprite:
        kind = self.rng.random()
        if kind > 0.9:
            return Icon(self.assets.signs, self.rng.randrange(len(self.assets.signs)), 0.7 * size, x, y, color)
        if kind > 0.3 or color not in ("text", "muted"):
            return super().icon(x, y, size, color)
        look = SpriteLook.random(self.rng, self.assets.art, "light" if kind < 0.12 else None)
        return Sprite(look, size * self.rng.uniform(0.45, 0.9) if kind < 0.12 else 1.2 * size, x, y)

    def _line(self, labels: list[str], pitch: float) -> float:
        """Labels side by side. Some are framed, and some have a status light."""
        rng, height = self.rng, self.size * pitch
        style, y = rng.choice(["plain", "plain", "plain", "cell", "light"]), self.top + height / 2
        for index, label in enumerate(labels):
            left, right = (self.left.towards(self.right, (index + end) / len(labels)) for end in (0, 1))
            text = Text(label, self.font, self.size, left.moved(18), y, script=self.script)
            if text_width(text) > self.width / len(labels) - 36:
                continue
            if style == "cell":
                panel, ink = self.panel(left, right.moved(-rng.choice([0, 6])), height, 0.2)
                self.page.add("cell", panel, replace(text, x=left.towards(right, 0.5), align=0.5, color=ink))
            elif style == "light":
                light = Sprite(SpriteLook.random(rng, self.assets.art, "light"), rng.uniform(7, 14), left.moved(7), y)
                self.page.add("item", light, replace(text, x=left.moved(22)))
            else:
                self.page.add("text", replace(text, color=rng.choice(["text", "text", "text", "muted", "link"])))
        return height

    def amounts(self) -> float:
        rng, self.script = self.rng, "latin"
        self.font, worded = rng.choice(self.assets.fonts["latin"]), rng.random() < 0.6
        labels = []
        for _ in range(2 if worded else 4):
            word = self.text(self.left, 0, 60, words=1).label
            form = rng.choice(["{0} {1}", "{0}: {1}", "{1} {0}"]) if worded else "{1}"
            labels.append(form.format(word, amount(rng)))
        return self._line(labels, rng.uniform(1.6, 2.4))

    def short_words(self) -> float:
        """In these scripts one stroke tells words apart, so they get more than their share."""
        rng, scripts = self.rng, [script for script in SQUARE_SCRIPTS if script in self.assets.fonts]
        if not scripts:
            return self.labels()
        (self.script,) = rng.choices(scripts, [1 if script == "korean" else 2.5 for script in scripts])
        self.font = rng.choice(self.assets.fonts[self.script])
        labels = ["".join(rng.choices(ALPHABETS[self.script], k=rng.randint(2, 3))) for _ in range(3)]
        if self.script == "chinese" or rng.random() < 0.2:
            close = close_twins(self.script, self.assets)
            labels = [
                rng.choice([label, rng.choice(close) + label[1:], label[:-1] + rng.choice(close)]) for label in labels
            ]
        elif self.script == "japanese":
            labels = [
                rng.choice([label, rng.choice(VOICED) + label[1:], label[:-1] + rng.choice(VOICED)]) for label in labels
            ]
        return self._line(labels, 1.8)

    def keys(self) -> float:
        rng, side = self.rng, self.size * self.rng.uniform(1.8, 2.8)
        font, count = rng.choice(self.assets.fonts["latin"]), rng.randint(4, 6)
        panel, ink = self.panel(self.left, self.right, side, 0.2)
        for index, key in enumerate(rng.sample(KEYS + "0123456789", count)):
            left, right = (self.left.towards(self.right, (index + end) / count) for end in (0, 1))
            label = Text(key, font, 1.2 * self.size, left.towards(right, 0.5), self.top + side / 2, ink, 0.5)
            self.page.add("key", replace(panel, left=left.moved(3), right=right.moved(-3)), label)
        return side

    def chips(self) -> float:
        """Buttons whose icon lies on a disc of its own, which another theme may all but hide."""
        rng, height = self.rng, self.size * self.rng.uniform(2.2, 3)
        y, radius = self.top + height / 2, 0.75 * self.size
        disc, ink = rng.choice([("faint", "white"), ("line", "text"), ("muted", "background"), ("black", "white")])
        for left, right in ((self.left, self.middle.moved(-6)), (self.middle.moved(6), self.right)):
            x, (panel, color) = (
                rng.choice([left.moved(8 + radius), right.moved(-8 - radius)]),
                self.panel(left, right, height, 0),
            )
            symbol = self.icon(x, y, 1.1 * radius, "white")
            assert isinstance(symbol, Icon)
            label = self.text(left.towards(right, 0.5), y, self.width / 2 - 90, color, 0.5, 1)
            behind = Panel(x.moved(-radius), x.moved(radius), y - radius, y + radius, disc, radius=radius)
            self.page.add("button", panel, behind, replace(symbol, color=ink), label)
        return height

    def bar(self) -> float:
        rng, captioned, knob = self.rng, self.rng.random() < 0.5, self.rng.random() < 0.15
        height, above = (
            rng.uniform(3, 6) if knob else log_uniform(rng, 4, 24),
            rng.uniform(0.9, 1.7) * self.size * captioned,
        )
        right = rng.choice([self.right.moved(-8), self.left.moved(rng.uniform(70, self.width - 8))])
        filled, border = rng.choice([1, 1, rng.uniform(0.08, 0.95)]), rng.choice([None, "faint", "faint", "muted"])
        track = rng.choice(["line", "surface", "background"] if border else ["line", "faint"])
        style = f"accent{rng.randrange(3)}", rng.choice([0, 2, height / 2]), border, knob, track
        caption = [self.text(self.left.moved(8), self.top + 0.7 * self.size, rng.uniform(50, 130))] if captioned else []
        y = self.top + above + 6 + max(height, 16 * knob) / 2
        self.page.add("bar", *caption, Bar(self.left.moved(8), right, y, height, filled, *style))
        return above + 10 + max(height, 14)


class WordColumn(DashboardColumn):
    """Short labels alone. Their near twins are the hardest to tell, and their crops the cheapest to learn from."""

    def blocks(self) -> dict[Callable[[], float], float]:
        return {self.short_words: 5, self.joined_words: 2, self.accented_words: 2, self.labels: 1, self.amounts: 0.5}

    def accented_words(self) -> float:
        rng, self.script = self.rng, "latin"
        self.font, case = rng.choice(self.assets.fonts["latin"]), rng.choice([str.lower, str.capitalize, str.upper])
        return self._line([self._accented(case(rng.choice(self.assets.words)[:7])) for _ in range(3)], 1.8)

    def joined_words(self) -> float:
        """With letters that run together into the look of others."""
        rng, self.script = self.rng, "latin"
        self.font, labels = rng.choice(self.assets.fonts["latin"]), []
        for _ in range(3):
            word, letters = rng.choice(self.assets.words)[:6], rng.choice(rng.choice([LIGATURES[0], *LIGATURES]))
            at = rng.randint(1, len(word))
            labels.append(rng.choice([str.lower, str.capitalize])(word[:at] + letters + word[at:]))
        return self._line(labels, 1.8)


class GameColumn(Column):
    def blocks(self) -> dict[Callable[[], float], float]:
        return {self.sprites: 8, self.long_sprites: 2, self.menu: 4, self.captions: 2.5}

    def sprites(self) -> float:
        rng, cell = self.rng, log_uniform(self.rng, 36, 100)
        count = int(self.width // cell)
        for index in range(count):
            look, x = SpriteLook.random(rng, self.assets.art), self.left.towards(self.right, (index + 0.5) / count)
            if look.kind != "card" or cell > 60:
                self.page.add("sprite", Sprite(look, cell * rng.uniform(0.55, 0.82), x, self.top + cell / 2))
        return cell

    def long_sprites(self) -> float:
        """They show more scenery than most, and a small thing hides much of them."""
        rng, length, lying = self.rng, self.rng.uniform(60, 110), self.rng.random() < 0.65
        count, height = (2, 0.7 * length) if lying else (4, 1.1 * length)
        for index in range(count):
            kind = rng.choice(["art" if len(self.assets.art) else "figure", "flat"])
            look = SpriteLook.random(rng, self.assets.art, kind)
            look = look._replace(stretch=rng.uniform(2, 4) ** (1 if lying else -1))
            x = self.left.towards(self.right, (index + 0.5) / count)
            self.page.add("sprite", Sprite(look, length, x, self.top + height / 2))
        return height

    def panel(self, left: Guide, right: Guide, height: float, accent_chance: float) -> tuple[Panel, str]:
        rng, (panel, ink) = self.rng, super().panel(left, right, height, 1)
        if rng.random() < 0.35:
            return replace(panel, bevel=rng.random() < 0.6, gradient=True), ink
        fill, border = rng.choice(["black", "black", "black", panel.fill]), rng.choice(["white", "white", None, "line"])
        return replace(panel, fill=fill, border=border, shadow=False, opacity=rng.uniform(0.15, 0.8)), "white"

    def icon(self, x: Guide, y: float, size: float, color: str = "text") -> Icon | Picture | Sprite:
        if self.rng.random() < 0.4:
            return Sprite(SpriteLook.random(self.rng, self.assets.art), 1.2 * size, x, y)
        return Icon(self.icons, self.icons.pick(self.rng), size, x, y, color)

    def menu(self) -> float:
        self.size = self.rng.uniform(14, 24)
        if self.rng.random() < 0.75:
            return self.buttons()
        side = self.rng.uniform(32, 56)
        for index in range(4):
            x = self.left.towards(self.right, (index + 0.5) / 4)
            panel, ink = self.panel(x.moved(-side / 2), x.moved(side / 2), side, 1)
            symbol = Icon(self.icons, self.icons.pick(self.rng), side / 2, x, self.top + side / 2, ink)
            self.page.add("tile", replace(panel, radius=self.rng.choice([side / 2, 8])), symbol)
        return side

    def captions(self) -> float:
        rng, self.size = self.rng, self.rng.uniform(15, 34)
        color, outline = rng.choice([("white", "black"), ("white", "black"), ("accent0", "black"), ("black", "white")])
        for index in range(2):
            x = self.left.towards(self.right, index / 2).moved(14)
            text = self.text(x, self.top + 0.8 * self.size, self.width / 2 - 36, color, words=2)
            if self.script == "latin" and rng.random() < 0.3:
                text = replace(text, label=amount(rng))
            self.page.add("text", replace(text, outline=outline if color != "white" or rng.random() < 0.7 else None))
        return 1.6 * self.size


def _board(rng: Random, assets: Assets, width: float, height: float) -> Page:
    """A few kinds of piece on squares, so close together that a crop of one shows its neighbours."""
    tile = log_uniform(rng, 36, 64)
    page, share = Page(height, scenery=Scenery(rng.getrandbits(32), tile)), rng.uniform(0.7, 1)
    kind = rng.choice(["figure", "figure", "figure", "ball", "token", "gem", "brick", "flat", None])
    families = [SpriteLook.random(rng, assets.art, kind) for _ in range(8)]
    for row in range(int(height // tile)):
        for column in range(int(width // tile)):
            if rng.random() < 0.55:
                look = rng.choice(families)
                look = look._replace(color=rng.choice(look.colors)) if kind else look
                shape: Shape = Sprite(look, share * tile, Guide(0, (column + 0.5) * tile), (row + 0.5) * tile)
                page.add("sprite", shape)
    return page
