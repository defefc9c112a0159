"""A figure of a few plain shapes, as SVG and as PDF.

Every audit has three such figures. Matplotlib would take longer over them than all the rest of a
small audit takes. A point is a complex number, in points from the top left corner.
"""

import io
import re
from dataclasses import dataclass, field
from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

_FONT, _LINE_HEIGHT = "DejaVu Sans", 1.2
_HANGUL = re.compile("[\uac00-\ud7a3]")


class Stroke(NamedTuple):
    """A line between two points, or a cubic Bézier curve of four."""

    points: list[complex]
    colour: str
    width: float = 0.8
    dashes: tuple[float, ...] = ()
    opacity: float = 1


class Patch(NamedTuple):
    """A filled polygon."""

    points: list[complex]
    colour: str
    opacity: float = 1


class Dot(NamedTuple):
    at: complex
    radius: float
    colour: str


class Lettering(NamedTuple):
    """One line of text, whose baseline is `at`."""

    at: complex
    text: str
    size: float
    anchor: Literal["start", "middle", "end"]


@dataclass
class Sketch:
    width: float
    height: float
    shapes: list[Stroke | Patch | Dot | Lettering] = field(default_factory=list)

    def box(self, corner: complex, size: complex, colour: str) -> None:
        corners = [corner, corner + size.real, corner + size, corner + size.imag * 1j]
        self.shapes.append(Patch(corners, colour))

    def write(self, text: str, at: complex, size: float, towards: complex = 0) -> None:
        """Centred on `at`, or beside it in the direction `towards`, such as -1 for the left."""
        lines, step = text.split("\n"), _LINE_HEIGHT * size
        top = at + 0.5j * (towards.imag - 1) * step * len(lines)
        anchor: Any = {-1: "end", 0: "middle", 1: "start"}[round(towards.real)]
        for number, line in enumerate(lines):
            self.shapes.append(Lettering(top + 1j * step * (number + 0.8), line, size, anchor))

    def svg(self) -> bytes:
        """Text stays text, so that a browser can draw the letters that no font here has."""
        size = f'width="{self.width:g}pt" height="{self.height:g}pt"'
        opening = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {self.width:g} '
            f'{self.height:g}" font-family="{_FONT}, sans-serif">'
        )
        paper = '<rect width="100%" height="100%" fill="white"/>'
        return "\n".join([opening, paper, *map(_element, self.shapes), "</svg>\n"]).encode()

    def pdf(self) -> bytes:
        from reportlab.pdfgen.canvas import Canvas

        file, size = io.BytesIO(), (self.width, self.height)
        canvas = Canvas(file, size, bottomup=False, invariant=True, initialFontName=_font_for(""))
        for shape in self.shapes:
            canvas.saveState()
            _paint(canvas, shape)
            canvas.restoreState()
        canvas.save()
        return file.getvalue()


def _element(shape: Stroke | Patch | Dot | Lettering) -> str:
    def listed(points: list[complex]) -> str:
        return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)

    match shape:
        case Stroke([first, *rest], colour, width, dashes, opacity):
            path = f"M{listed([first])} {'C' if rest[1:] else 'L'}{listed(rest)}"
            pattern = " ".join(f"{length:.1f}" for length in dashes) or "none"
            style = f'stroke-width="{width:.2f}" stroke-dasharray="{pattern}"'
            return (
                f'<path d="{path}" fill="none" stroke="{colour}" {style} opacity="{opacity:.2f}"/>'
            )
        case Patch(points, colour, opacity):
            return f'<polygon points="{listed(points)}" fill="{colour}" opacity="{opacity:.2f}"/>'
        case Dot(at, radius, colour):
            return (
                f'<circle cx="{at.real:.1f}" cy="{at.imag:.1f}" r="{radius:.1f}" fill="{colour}"/>'
            )
        case Lettering(at, text, size, anchor):
            place = f'x="{at.real:.1f}" y="{at.imag:.1f}" text-anchor="{anchor}"'
            return f'<text {place} font-size="{size}">{escape(text)}</text>'
    raise ValueError(f"a stroke needs points: {shape}")


def _paint(canvas: Any, shape: Stroke | Patch | Dot | Lettering) -> None:
    match shape:
        case Stroke(points, colour, width, dashes, opacity):
            canvas.setStrokeColor(colour, opacity)
            canvas.setLineWidth(width)
            canvas.setDash(dashes)
            draw = canvas.bezier if points[2:] else canvas.line
            draw(*(part for point in points for part in (point.real, point.imag)))
        case Patch(points, colour, opacity):
            path = canvas.beginPath()
            for number, point in enumerate(points):
                (path.lineTo if number else path.moveTo)(point.real, point.imag)
            canvas.setFillColor(colour, opacity)
            canvas.drawPath(path, stroke=False, fill=True)
        case Dot(at, radius, colour):
            canvas.setFillColor(colour)
            canvas.circle(at.real, at.imag, radius, stroke=False, fill=True)
        case Lettering(at, text, size, anchor):
            canvas.setFont(_font_for(text), size)
            before = canvas.stringWidth(text) * {"start": 0, "middle": 0.5, "end": 1}[anchor]
            canvas.drawString(at.real - before, at.imag, text)


def _font_for(text: str) -> str:
    """The font of the other figures, or for East Asian text one that a PDF reader supplies."""
    if max(text, default="") < "\u2e80" or max(text) > "\uffff":
        return _registered(_FONT)
    return _registered("HYGothic-Medium" if _HANGUL.search(text) else "STSong-Light")


@cache
def _registered(name: str) -> str:
    from reportlab.pdfbase.pdfmetrics import registerFont

    if name == _FONT:
        from reportlab.pdfbase.ttfonts import TTFont

        matplotlib = find_spec("matplotlib")
        assert matplotlib and matplotlib.origin
        registerFont(
            TTFont(name, Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
        )
    else:
        from reportlab.pdfbase.cidfonts import UnicodeCIDFont

        registerFont(UnicodeCIDFont(name))
    return name
