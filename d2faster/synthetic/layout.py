"""Random pages: columns of bars, buttons, fields, lists, cards, paragraphs and icon grids."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from d2faster.synthetic.assets import Assets
from d2faster.synthetic.chance import log_uniform
from d2faster.synthetic.fonts import MASTER_SIZE
from d2faster.synthetic.page import Guide, Icon, Page, Panel, Picture, Shape, Sprite, Text, edited
from d2faster.synthetic.wording import random_label

COLUMN_WIDTH = 300  # the least that a column needs


def random_page(rng: Random, assets: Assets, width: float, height: float, column: "type[Column] | None" = None) -> Page:
    """A page that fits this width and any greater one."""
    page, columns = Page(height), max(1, int(width // COLUMN_WIDTH))
    for index in range(columns):
        margin = rng.uniform(2, 16)
        left, right = Guide(index / columns, margin), Guide((index + 1) / columns, -margin)
        (column or Column)(rng, assets, page, left, right, right.at(width) - left.at(width)).fill()
    return page


class Column:
    """Stacks blocks from the top of a page down. Each block method returns the height that it used."""

    def __init__(self, rng: Random, assets: Assets, page: Page, left: Guide, right: Guide, width: float) -> None:
        self.rng, self.assets, self.page = rng, assets, page
        self.left, self.right, self.width = left, right, width
        self.middle = left.towards(right, 0.5)
        self.icons = rng.choice(assets.icon_sets)
        self.top = rng.uniform(2, 12)
        self.gaps = 2, 16  # between blocks

    def blocks(self) -> dict[Callable[[], float], float]:
        """With how often each is chosen."""
        return {
            self.buttons: 4, self.rows: 3, self.field: 2, self.card: 1.5, self.icon_grid: 4,
            self.labels: 4, self.paragraph: 0.8, self.heading: 1.2, self.banner: 0.4,
        }  # fmt: skip

    def fill(self) -> None:
        blocks = self.blocks()
        while self.top < self.page.height - 24:
            self.script = self.assets.random_script(self.rng)
            self.font = self.rng.choice(self.assets.fonts[self.script])
            self.size = self.rng.uniform(11.5, 18)
            self.top += self.rng.choices(list(blocks), list(blocks.values()))[0]() + self.rng.uniform(*self.gaps)

    def text(self, x: Guide, y: float, room: float, color: str = "text", align: float = 0, words: int = 3) -> Text:
        label = random_label(self.rng, self.script, self.assets.words, words)
        tracking = self.rng.choice([0, 0, 0, self.rng.uniform(-0.02, 0.1)])
        text = Text(label, self.font, self.size, x, y, color, align, self.script, tracking)
        while len(text.label) > 1 and text_width(text) > room:
            text = replace(text, label=text.label[:-1].rstrip())
        return text

    def icon(self, x: Guide, y: float, size: float, color: str = "text") -> Icon | Picture | Sprite:
        kind = self.rng.random()
        if kind < 0.24 and color in ("text", "muted"):
            radius = size * self.rng.choice([0, 0.15, 0.3, 0.6])
            return Picture(self.rng.getrandbits(32), size * 1.2, size * 1.2, x, y, radius, sticker=kind < 0.17)
        icons = self.assets.controls if kind > 0.93 else self.icons
        return Icon(icons, icons.pick(self.rng), size, x, y, color)

    def panel(self, left: Guide, right: Guide, height: float, accent_chance: float) -> tuple[Panel, str]:
        """A panel, and a colour that is legible on it."""
        rng = self.rng
        accent = f"accent{rng.randrange(3)}"
        fill = accent if rng.random() < accent_chance else rng.choice(["surface", "surface", None])
        border = rng.choice([None, None, "line"] if fill == accent else ["line", "line", "muted", accent, None])
        radius = rng.choice([0, 3, 4, 6, 8, 12, min(height / 2, 24)])
        panel = Panel(left, right, self.top, self.top + height, fill, border, radius)
        ink = f"on_{accent}" if fill == accent else rng.choice(["text", "text", "muted", "link"])
        return replace(panel, shadow=bool(fill) and rng.random() < 0.25, gradient=rng.random() < 0.2), ink

    def buttons(self) -> float:
        count, height = self.rng.randint(1, 3), self.size * self.rng.uniform(1.7, 3.2)
        y, room, stretch = self.top + height / 2, self.width / count - 8, self.rng.random() < 0.5
        for index in range(count):
            left = self.left.towards(self.right, index / count)
            right = self.left.towards(self.right, (index + 1) / count).moved(-8)
            icon_room = 1.6 * self.size if self.rng.random() < 0.3 else 0
            text = self.text(left, y, room - 20 - icon_room, align=0.5, words=2)
            if not stretch:
                right = left.moved(min(room, text_width(text) + icon_room + self.rng.uniform(14, 44)))
            panel, ink = self.panel(left, right, height, 0.65)
            middle = left.towards(right, 0.5)
            icons = [self.icon(middle.moved(-text_width(text) / 2 - 3), y, self.size, ink)] if icon_room else []
            self.page.add("button", panel, *icons, replace(text, x=middle.moved(icon_room / 2), color=ink))
        return height

    def rows(self) -> float:
        rng, start = self.rng, self.top
        height, icon_size = self.size * rng.uniform(1.7, 3.6), self.size * rng.uniform(0.9, 1.5)
        panel, ink = self.panel(self.left, self.right, height, 0.12)
        leading, centered, similar = rng.random() < 0.65, rng.random() < 0.2, rng.random() < 0.3
        trailing, y = rng.choice(["icon", "icon", "text", None]), height / 2
        ending = self.icon(self.right.moved(-18), y, icon_size * 0.8, ink)
        label_at = self.middle if centered else self.left.moved(icon_size + rng.uniform(18, 28) if leading else 10)
        shapes: list[Text | Icon | Picture | Sprite] = []
        for _ in range(rng.randint(1, 4)):
            if similar and shapes:
                changed = rng.randrange(len(shapes))
                shapes[changed] = _plain(edited(rng, shapes[changed]))
            else:
                shapes = [self.text(label_at, y, self.width * 0.5, ink, 0.5 * centered)]
                if leading:
                    shapes.insert(0, self.icon(self.left.moved(10 + icon_size / 2), y, icon_size, ink))
                if trailing:
                    value = self.text(self.right.moved(-10), y, self.width * 0.18, ink, 1, 1)
                    shapes.append(ending if trailing == "icon" else value)
            row = replace(panel, top=self.top, bottom=self.top + height, radius=min(panel.radius, 4))
            self.page.add("row", row, *(replace(shape, y=self.top + y) for shape in shapes))
            self.top += height
        used, self.top = self.top - start, start
        return used

    def field(self) -> float:
        height = self.size * self.rng.uniform(2, 3.2)
        y, panel = self.top + height / 2, self.panel(self.left, self.right, height, 0)[0]
        hint = self.text(self.left.moved(12), y, self.width * 0.6, self.rng.choice(["muted", "faint"]))
        icons = [self.icon(self.right.moved(-18), y, self.size, "muted")] if self.rng.random() < 0.3 else []
        self.page.add("input", replace(panel, border=panel.border or "line"), hint, *icons)
        return height

    def card(self) -> float:
        rng, lines, pitch = self.rng, self.rng.randint(2, 4), self.size * self.rng.uniform(1.4, 2.1)
        height, side = lines * pitch + 20, rng.choice([None, "left", "right"])
        panel, ink = self.panel(self.left, self.right, height, 0.25)
        shapes: list[Shape] = [panel]
        if side:
            x = self.left.moved(32) if side == "left" else self.right.moved(-32)
            shapes.append(self.icon(x, self.top + height / 2, rng.uniform(22, 38), ink))
        for line in range(lines):
            align = 0 if side else rng.choice([0, 0, 0.5, 1])
            x = self.left.moved(66 if side == "left" else 14).towards(self.right.moved(-14), align)
            shapes.append(self.text(x, self.top + 10 + (line + 0.5) * pitch, self.width - 100, ink, align, 4))
            self.size = rng.uniform(11.5, min(20, pitch / 1.25))
        self.page.add("card", *shapes)
        return height

    def icon_grid(self) -> float:
        rng, size = self.rng, log_uniform(self.rng, 12, 40)
        cell, captioned, boxed = size * rng.uniform(1.4, 2.2), rng.random() < 0.25, rng.random() < 0.35
        count = max(2, min(7, int(self.width / max(cell + 6, 72 * captioned))))
        for index in range(count):
            x, y = self.left.towards(self.right, (index + 0.5) / count), self.top + cell / 2
            panel, ink = self.panel(x.moved(-cell / 2), x.moved(cell / 2), cell, 0.6)
            shapes: list[Shape] = [panel] if boxed else []
            shapes.append(self.icon(x, y, size, ink if boxed else rng.choice(["text", "muted", "link"])))
            if captioned:
                shapes.append(self.text(x, self.top + cell + 0.7 * self.size, 60, align=0.5, words=1))
            self.page.add("tile" if len(shapes) > 1 else type(shapes[0]).__name__.lower(), *shapes)
        return cell + 1.5 * self.size * captioned

    def labels(self) -> float:
        count, y = self.rng.randint(2, 3), self.top + 0.7 * self.size
        for index in range(count):
            x, room = self.left.towards(self.right, index / count), self.width / count - 16
            color = self.rng.choice(["text", "text", "muted", "link"])
            if self.rng.random() < 0.4:
                icon = self.icon(x.moved(self.size / 2 + 2), y, self.size, color)
                gap = self.size * self.rng.uniform(1.5, 2)
                self.page.add("item", icon, self.text(x.moved(gap), y, room - gap, color, words=2))
            else:
                self.page.add("text", self.text(x, y, room, color, words=2))
        return 1.4 * self.size

    def paragraph(self) -> float:
        lines, pitch = self.rng.randint(2, 4), self.size * self.rng.uniform(1.25, 1.6)
        rows = [self.top + (line + 0.5) * pitch for line in range(lines)]
        self.page.add("paragraph", *(self.text(self.left, y, self.width - 20, words=8) for y in rows))
        return lines * pitch

    def heading(self) -> float:
        self.size, align = log_uniform(self.rng, 18, 48), self.rng.choice([0, 0.5])
        x = self.left.towards(self.right, align)
        self.page.add("text", self.text(x, self.top + 0.7 * self.size, self.width - 20, align=align))
        return 1.4 * self.size

    def banner(self) -> float:
        height = self.rng.uniform(48, 130)
        width, y = min(self.width, height * self.rng.uniform(0.8, 3)), self.top + height / 2
        shapes: list[Shape] = [Picture(self.rng.getrandbits(32), width, height, self.middle, y, 6)]
        if self.rng.random() < 0.4:
            self.size *= 1.4
            shapes.append(self.text(self.middle, y, width - 12, "white", 0.5))
        self.page.add("picture", *shapes)
        return height


def text_width(text: Text) -> float:
    return (text.font.centers(text.label, MASTER_SIZE)[1] + text.tracking * len(text.label)) * text.size


def _plain(shape: Shape) -> Text | Icon | Picture | Sprite:
    """A look-alike as a shape in its own right."""
    assert isinstance(shape, Text | Icon | Picture | Sprite)
    return replace(shape, original=None) if isinstance(shape, Text) else shape
