"""What makes a picture unfit to show."""

from base64 import b64decode
from collections import defaultdict
from io import BytesIO
from itertools import combinations

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea, HPacker
from matplotlib.patches import Patch, Polygon
from matplotlib.text import Text
from PIL import Image

from companion.plots.canvas import look


def from_url(url):
    return b64decode(url.removeprefix("data:image/png;base64,"))


def pixels(png):
    return np.asarray(Image.open(BytesIO(png)).convert("RGB"))


def touches_the_edge(png):
    image = pixels(png)
    return min(edge.min() for edge in (image[0], image[-1], image[:, 0], image[:, -1])) < 240


def inked(text):
    """The box around a text, less a blank first line."""
    box = text.get_window_extent().padded(-1.5)
    return box.shrunk(1, 0.5) if text.get_text().startswith("\n") else box


def plainly_drawn(picture):
    """By Matplotlib alone: the figure and its pixels."""
    with look():
        (canvas := FigureCanvasAgg(picture.figure())).draw()
    return canvas.figure, np.asarray(canvas.buffer_rgba())[..., :3]


def faults(picture):
    return faults_in(*plainly_drawn(picture))


def faults_in(figure, image):
    """Text that is cut off, overlaps or spells a bad number, and panels with nothing in them."""
    with look():
        hidden = {
            text
            for ax in figure.axes
            if not ax.axison
            for axis in (ax.xaxis, ax.yaxis)
            for text in axis.findobj(Text)
        }
        texts = [t for t in figure.findobj(Text) if t.get_visible() and t.get_text()]
        boxes = [(t.get_text(), inked(t)) for t in set(texts) - hidden]
    found = [
        f"{text!r} is cut off"
        for text, box in boxes
        if not (figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1))
    ]
    found += [f"{a!r} overlaps {b!r}" for (a, p), (b, q) in combinations(boxes, 2) if p.overlaps(q)]
    found += [f"{text!r} is not a number" for text, _ in boxes if {"nan", "inf"} & {*text.split()}]
    for ax in figure.axes:
        x0, y0, x1, y1 = ax.bbox.extents.astype(int)
        if (image[::-1][y0 + 3 : y1 - 2, x0 + 3 : x1 - 2].min(axis=2) < 200).sum() < 50:
            found.append("a panel is empty")
    return found


def misleading(picture):
    """Marks that no legend names, and values that are cut off in silence or drawn elsewhere.

    It reads Matplotlib's artists, and so also judges a mark that paints in a way of its own.
    """
    has_colour_bar = any(panel.frame.scale for panel in picture.panels)
    found = set()
    for panel in picture.apart():
        figure = panel.figure()
        (ax,), legend = figure.axes, _legend(figure)
        marks = [*ax.lines, *ax.collections, *ax.patches]
        found.update(_unnamed(ax, marks, legend, has_colour_bar), _out_of_sight(ax, marks))
        for look_of_key, labels in legend.items():
            if len(labels) > 1:
                found.add(f"{sorted(labels)} look alike")
            if labels & {*(" ".join(s.split()) for s in (ax.get_xlabel(), ax.get_ylabel()))}:
                found.add(f"{look_of_key} has no label of its own")
    return sorted(found)


def _legend(figure):
    """The labels that go with each look."""
    labels = defaultdict(set)
    for legend in figure.legends:
        for entry in legend.findobj(lambda box: isinstance(box, HPacker)):
            if isinstance(first := entry.get_children()[0], DrawingArea):
                label = entry.get_children()[1].get_text()
                for handle in filter(Line2D.get_visible, first.get_children()):
                    labels[_look(handle)].add(label)
    return labels


def _look(artist):
    if isinstance(artist, LineCollection):
        return to_hex(artist.get_color()[0]), "line"
    if isinstance(artist, Patch):
        return to_hex(artist.get_facecolor()), "area" if isinstance(artist, Polygon) else "line"
    colour, width = to_hex(artist.get_color()), artist.get_linewidth()
    if artist.get_linestyle() == "None":
        return colour, artist.get_marker()
    if width > 6:
        return colour, "area" if artist.get_alpha() else "bar"
    if artist.get_solid_capstyle() == "butt":
        return colour, "|"
    return colour, "dashes" if artist.is_dashed() else "line"


def _points(ax, artist):
    """As shares of the axes' width and height."""
    if isinstance(artist, Line2D):
        points = artist.get_xydata()
    elif isinstance(artist, LineCollection):
        points = np.concatenate(artist.get_segments())
    else:
        points = np.concatenate(artist.get_path().to_polygons(closed_only=False))
    return ax.transAxes.inverted().transform(artist.get_transform().transform(points))


def _is_sign(artist):
    return (
        isinstance(artist, Line2D) and artist.get_marker() in [*"^v<>"] and not artist.get_clip_on()
    )


def _unnamed(ax, marks, legend, has_colour_bar):
    named = set().union(*legend.values())
    columns = [
        t.get_position()[0] for t in ax.get_xticklabels() if t.get_text().strip()[0].isalpha()
    ]
    for mark in marks:
        if isinstance(mark, QuadMesh):
            if not has_colour_bar:
                yield "a map has no colour bar"
            if "#bdbdbd" in map(to_hex, np.unique(mark.get_facecolor(), axis=0)):
                yield from ["grey cells are not in the legend"] * ("no value" not in named)
        elif isinstance(mark, PolyCollection | PathCollection) and not ax.axison:
            continue  # a gridworld's squares have their values written in them
        elif len(_points(ax, mark)) and (seen := _look(mark)) not in legend:
            on_a_map = ax.findobj(QuadMesh) and seen in (("#ffffff", "^"), ("#ffffff", "v"))
            x = mark.get_xdata() if isinstance(mark, Line2D) else np.inf
            in_a_column = any(np.all(np.abs(x - place) < 0.4) for place in columns)
            if _is_sign(mark) and ax.child_axes and seen[0] in ("#000000", "#ff2e88"):
                continue  # it caps the colour bar
            if _is_sign(mark) or on_a_map:
                yield from ["triangles are not in the legend"] * ("off the scale" not in named)
            elif not in_a_column or (seen[1] != "o" and "median" not in named):
                yield f"{seen} is not in the legend"


def _out_of_sight(ax, marks):
    def sides(points):
        x, y = points[~np.isnan(points).any(axis=1)].T
        beyond = {"<": x < -1e-6, ">": x > 1 + 1e-6, "v": y < -1e-6, "^": y > 1 + 1e-6}
        return {shape for shape, off in beyond.items() if off.any()}

    signs = [mark for mark in marks if _is_sign(mark)]
    for sign in signs:
        if not all(sides(point[None]) for point in _points(ax, sign)):
            yield f"{_look(sign)} stands for another value than it is drawn at"
    for mark in marks:
        if isinstance(mark, Line2D | LineCollection | Patch) and mark not in signs:
            colour, kind = _look(mark)
            runs_on = {"<", ">"} if kind in ("line", "dashes", "area") else set()
            signed = {shape for shade, shape in map(_look, signs) if shade == colour}
            if unsigned := sides(_points(ax, mark)) - runs_on - signed:
                yield f"{(colour, kind)} is cut off, with no {' or '.join(sorted(unsigned))}"
