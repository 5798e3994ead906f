#!/usr/bin/env python3
"""Records docs/images/demo.gif from the release build. Needs `pip install pyte pillow` and the DejaVu fonts."""

import pyte
from PIL import Image, ImageDraw, ImageFont
from terminal import ALLOT, ROOT, Terminal

COLUMNS, ROWS = 104, 28
CELL_WIDTH, CELL_HEIGHT = 9, 19
DOWN = "\x1b[B"
# Keys, and for how many milliseconds to show the screen after the last of them.
SCENES: list[tuple[list[str], int]] = [
    ([], 1800),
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


def picture(screen: pyte.Screen, fonts: list[ImageFont.FreeTypeFont]) -> Image.Image:
    def colour(name: str, default: str) -> str:
        return default if name == "default" else f"#{name}"

    image = Image.new("RGB", (COLUMNS * CELL_WIDTH, ROWS * CELL_HEIGHT))
    draw = ImageDraw.Draw(image)
    cells = [(x * CELL_WIDTH, y * CELL_HEIGHT, screen.buffer[y][x]) for y in range(ROWS) for x in range(COLUMNS)]
    for x, y, cell in cells:
        draw.rectangle((x, y, x + CELL_WIDTH, y + CELL_HEIGHT), fill=colour(cell.bg, "#171b24"))
    for x, y, cell in cells:
        draw.text((x, y), cell.data, font=fonts[cell.bold], fill=colour(cell.fg, "#d5dae3"))
    return image


def main() -> None:
    fonts = [ImageFont.truetype(name, 15) for name in ("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf")]
    screen = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(screen)
    frames: list[Image.Image] = []
    durations: list[int] = []
    with Terminal([ALLOT, "--theme", "dark"], COLUMNS, ROWS) as terminal:
        for keys, pause in SCENES:
            for key in keys or [""]:
                terminal.send(key)
                stream.feed(terminal.drain(0.25))
                frames.append(picture(screen, fonts).quantize(96, dither=Image.Dither.NONE))
                durations.append(220)
            durations[-1] = pause
    frames[0].save(ROOT / "docs/images/demo.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)


if __name__ == "__main__":
    main()
