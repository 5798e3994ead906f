#!/usr/bin/env python3
"""Draws the pictures in docs/images from the release build. Needs `pip install pyte pillow` and the DejaVu fonts."""

import pyte
from PIL import Image, ImageDraw, ImageFont

from terminal import ALLOT, ROOT, Terminal

CELL_WIDTH, CELL_HEIGHT = 9, 18
DOWN = "\x1b[B"
# Keys, and for how many milliseconds to show the screen after the last of them.
SCENES: list[tuple[list[str], int]] = [
    ([""], 2500),
    (["\r"], 2500),
    ([DOWN], 2200),
    (["\x1b"], 300),
    (list("csearch"), 700),
    (list("\t\t3"), 1200),
    (list("\t12G"), 3500),
    ([DOWN], 1500),
    ([DOWN, DOWN, DOWN], 2200),
    (["\r"], 2000),
    (list("2jf"), 2500),
    (["z"], 800),
    (list("6"), 3000),
    (list("5jj+++++"), 1200),
    (list("...."), 3000),
]


def picture(screen: pyte.Screen) -> Image.Image:
    def colour(name: str, default: str) -> str:
        return default if name == "default" else f"#{name}"

    fonts = [ImageFont.truetype(name, 15) for name in ("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf")]
    image = Image.new("RGB", (screen.columns * CELL_WIDTH, screen.lines * CELL_HEIGHT))
    draw = ImageDraw.Draw(image)
    places = [(x, y) for y in range(screen.lines) for x in range(screen.columns)]
    cells = [(x * CELL_WIDTH, y * CELL_HEIGHT, screen.buffer[y][x]) for x, y in places]
    for x, y, cell in cells:
        draw.rectangle((x, y, x + CELL_WIDTH, y + CELL_HEIGHT), fill=colour(cell.bg, "#171b24"))
    for x, y, cell in cells:
        draw.text((x, y), cell.data, font=fonts[cell.bold], fill=colour(cell.fg, "#d5dae3"))
    return image


def play(keys: list[str], columns: int, rows: int) -> list[Image.Image]:
    """The screen after each key."""
    screen = pyte.Screen(columns, rows)
    stream = pyte.ByteStream(screen)
    frames: list[Image.Image] = []
    with Terminal([ALLOT, "--theme", "dark"], columns, rows) as terminal:
        for key in keys:
            terminal.send(key)
            stream.feed(terminal.drain(0.25))
            frames.append(picture(screen))
    return frames


def main() -> None:
    play([""], 144, 46)[-1].save(ROOT / "docs/images/overview.png", optimize=True)
    timed = [(key, pause if nth == len(keys) else 220) for keys, pause in SCENES for nth, key in enumerate(keys, 1)]
    frames = [frame.quantize(96, dither=Image.Dither.NONE) for frame in play([key for key, _ in timed], 104, 28)]
    durations = [pause for _, pause in timed]
    frames[0].save(ROOT / "docs/images/demo.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)


if __name__ == "__main__":
    main()
