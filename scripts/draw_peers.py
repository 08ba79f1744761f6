#!/usr/bin/env python3
"""Draws the README's chart from the table of peers in docs/performance.md. --check fails if the chart is stale."""

import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

DOCS = Path(__file__).resolve().parent.parent / "docs"
COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, MARGIN, TOP = 2, 430, 74, 16, 40
BAR_WIDTH, BAR_HEIGHT = 200, 17
GREY = ' fill="#5f6368"'


@dataclass
class Row:
    work: str
    unit: str
    ours: str  # as written, with its significant digits
    theirs: str
    peer: str


def read_rows() -> list[Row]:
    section = (DOCS / "performance.md").read_text(encoding="utf-8").split("## Against the peers")[1]
    table = next(part for part in section.split("\n\n") if part.startswith("|"))
    plain = re.sub(r"`|\[|\]\(.*?\)", "", table)
    return [Row(*line.strip("| ").split(" | ")) for line in plain.splitlines()[2:]]


def text(x: float, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}"{style}>{escape(words)}</text>'


def draw_panel(row: Row, x: int, y: int) -> list[str]:
    ours, theirs = float(row.ours), float(row.theirs)
    title = f'<tspan font-weight="bold">{escape(row.work)}</tspan> <tspan{GREY}>{escape(row.unit)}</tspan>'
    shapes = [f'<text x="{x}" y="{y + 13}">{title}</text>']
    bars = [
        (ours, "#3f51b5", f"{row.ours} yoke, {ours / theirs:.1f} times as fast", ""),
        (theirs, "#b4b8bf", f"{row.theirs} {row.peer}", GREY),
    ]
    for line, (value, colour, label, style) in enumerate(bars):
        width = BAR_WIDTH * value / max(ours, theirs)
        top = y + 21 + line * (BAR_HEIGHT + 2)
        shapes.append(f'<rect x="{x}" y="{top}" width="{width:.0f}" height="{BAR_HEIGHT}" fill="{colour}"/>')
        shapes.append(text(x + width + 6, top + 13, label, style))
    return shapes


def draw(rows: list[Row]) -> str:
    width, height = MARGIN + COLUMNS * PANEL_WIDTH, TOP + PANEL_HEIGHT * math.ceil(len(rows) / COLUMNS)
    size = f'width="{width}" height="{height}"'
    font = 'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#222"'
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" {font}>',
        f'<rect {size} fill="white"/>',
        text(MARGIN, 24, "On one H100. Longer is faster, and each pair has its own scale.", GREY),
    ]
    for number, row in enumerate(rows):
        line, column = divmod(number, COLUMNS)
        shapes += draw_panel(row, MARGIN + column * PANEL_WIDTH, TOP + line * PANEL_HEIGHT)
    return "\n".join([*shapes, "</svg>\n"])


if __name__ == "__main__":
    chart = DOCS / "images" / "peers.svg"
    if sys.argv[1:] != ["--check"]:
        chart.write_text(draw(read_rows()), encoding="utf-8")
    elif chart.read_text(encoding="utf-8") != draw(read_rows()):
        sys.exit(f"{chart} differs from the table in performance.md; run scripts/draw_peers.py")
