"""Each load's rate as a multiple of the peer's, in SVG."""

from html import escape

from benchmarks.figures import Row

_WIDTH, _LEFT, _RIGHT, _TOP, _LINE = 760, 220, 170, 56, 26


def draw(rows: list[Row]) -> str:
    ratios = [(row, row.ours.rate / row.peer.rate) for row in rows if row.peer]
    unit = (_WIDTH - _LEFT - _RIGHT) / max([2, *(ratio for _, ratio in ratios)])
    bottom = _TOP + _LINE * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 12}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="22" font-weight="bold">Events a second, as a multiple of the peer\'s</text>',
    ]
    for multiple, label in ((1, "the peer"), (2, "twice")):
        x = f"{_LEFT + multiple * unit:.0f}"
        parts.append(f'<path d="M{x} {_TOP - 6}V{bottom}" stroke="#999" stroke-dasharray="3 3"/>')
        parts.append(f'<text x="{x}" y="{_TOP - 12}" text-anchor="middle" fill="#555">{label}</text>')
    for index, (row, ratio) in enumerate(ratios):
        y, colour = _TOP + index * _LINE, "#1f6feb" if ratio >= 1 else "#8c959f"
        parts += [
            f'<text x="{_LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(row.name)}</text>',
            f'<rect x="{_LEFT}" y="{y}" width="{ratio * unit:.0f}" height="19" fill="{colour}"/>',
            f'<text x="{_WIDTH - 110}" y="{y + 14}" text-anchor="end" font-weight="bold">{ratio:.2f}</text>',
            f'<text x="{_WIDTH - 12}" y="{y + 14}" text-anchor="end" fill="#555">{row.ours.rate:,.0f}/s</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
