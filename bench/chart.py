"""The results as a chart in SVG: a bar for each model, from parity to its ratio on a logarithmic axis."""

import math
from html import escape

from bench.report import Result, sections

WIDTH, LEFT, RIGHT, TOP, ROW = 860, 220, 60, 64, 19
AHEAD, BEHIND, INK, GRID = "#2b6cb0", "#c05621", "#1a202c", "#e2e8f0"


def label(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-weight="{weight}">{escape(words)}</text>'


def chart(results: list[Result]) -> str:
    groups = [(name, [(row.name, ratio) for row in rows if (ratio := row.ratio())]) for name, rows in sections(results)]
    powers = [math.log2(ratio) for _, rows in groups for _, ratio in rows]
    low, high = math.floor(min([-1, *powers])), math.ceil(max([1, *powers]))
    height = TOP + ROW * sum(len(rows) + 2 for _, rows in groups)

    def position(power: float) -> float:
        return LEFT + (power - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    shapes = [label(12, 24, "The fastest peer's time over ingot's; to the right of 1, ingot is ahead", weight="bold")]
    for power in range(low, high + 1):
        x, colour = position(power), INK if power == 0 else GRID
        shapes.append(f'<path d="M{x:.1f} {TOP - 8}V{height - 12}" stroke="{colour}"/>')
        shapes.append(label(x, TOP - 14, f"{2.0**power:g}", "middle"))

    y = TOP + ROW // 2
    for name, rows in groups:
        shapes.append(f'<rect y="{y - 13}" width="{WIDTH}" height="{ROW - 1}" fill="white"/>')
        shapes.append(label(12, y, name, weight="bold"))
        for model, ratio in sorted(rows, key=lambda row: -row[1]):
            y += ROW
            start, end = sorted((position(0), position(math.log2(ratio))))
            fill = AHEAD if ratio >= 1 else BEHIND
            shapes.append(f'<rect x="{start:.1f}" y="{y - 11}" width="{end - start:.1f}" height="14" fill="{fill}"/>')
            shapes += [label(LEFT - 12, y, model, "end"), label(end + 5, y, f"{ratio:.2f}")]
        y += 2 * ROW

    style = f'height="{height}" font-family="sans-serif" font-size="12" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" {style}>'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
