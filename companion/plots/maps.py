"""Values laid out in two dimensions: flat maps, gridworlds and surfaces."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection, QuadMesh
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, AffineDeltaTransform
from numpy.typing import ArrayLike

from companion.arrays import Floats
from companion.plots import off_scale
from companion.plots.charts import AxesOptions, Options, chart
from companion.plots.frame import Scale
from companion.plots.key import Key
from companion.plots.marks import Mark, line, note, trace
from companion.plots.picture import Picture
from companion.plots.style import MUTED, number
from companion.worlds.grids import MOVES, Grid

_MISSING, _UNDER, _OVER = "#BDBDBD", "#000000", "#FF2E88"
_SQUARES = {"#": "#555555", "G": "#FFE9A8", "X": "#C5B3DD", "C": "#C5B3DD"}
_NAMES = {"G": "goal", "X": "pit", "C": "cliff"}
_CORNERS = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5)])
_MOST_LABELLED_SQUARES = 150
_NO_VALUE = Key("no value", _MISSING, "bar")
_ARROWHEAD = Key("likeliest action", "#222222", "dots", ">")


def signed(limit: float, label: str = "") -> Scale:
    """Red below zero, white at zero and blue above, out to `±limit`."""
    return Scale(label, (-limit, limit), "RdBu")


def cells(x: ArrayLike, y: ArrayLike, values: ArrayLike, scale: Scale) -> Mark:
    """A coloured cell for each `values[row, column]`, at (x[column], y[row]). NaN is grey.

    A value beyond the scale gets a triangle or, in cells too small for one, a colour that the
    scale lacks. That colour then caps the colour bar.
    """
    few = np.size(values) <= _MOST_LABELLED_SQUARES
    across, up = _edges(np.asarray(x, dtype=float)), _edges(np.asarray(y, dtype=float))
    shares = np.asarray(scale.mapping.norm(np.ravel(values)))
    shares = np.where(np.abs(shares - 0.5) < 0.5 + 1e-9, shares.clip(0, 1), shares)
    under, over = shares < 0, shares > 1

    def paint(ax: Axes, _: str) -> None:
        shades = scale.mapping.cmap.with_extremes(bad=_MISSING)
        shades = shades if few else shades.with_extremes(under=_UNDER, over=_OVER)
        corners = np.stack(np.meshgrid(across, up), axis=-1)
        mesh = QuadMesh(corners, facecolors=shades(shares), edgecolors="none", antialiased=False)
        ax.add_collection(mesh, autolim=False)
        columns, rows = map(np.ravel, np.meshgrid(np.asarray(x), np.asarray(y)))
        for end, shape, colour, beyond in ((0, "v", _UNDER, under), (1, "^", _OVER, over)):
            look: dict[str, object] = {"marker": shape, "linestyle": "", "markeredgewidth": 0}
            if few:
                trace(ax, columns[beyond], rows[beyond], color="white", markersize=5, **look)
            elif beyond.any():
                for bar in ax.child_axes:
                    look |= {"transform": bar.transAxes, "clip_on": False, "markersize": 9}
                    trace(ax, 0.5, end + 0.03 * (2 * end - 1), color=colour, **look)

    keys = [replace(_NO_VALUE, hidden=not np.isnan(shares).any())]
    keys += [replace(off_scale.KEY, hidden=not (under | over).any())] if few else []
    return Mark(paint, across, up, colour="muted", glyph=None, keys=tuple(keys))


def _edges(centres: Floats) -> Floats:
    half = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    return np.asarray(np.r_[centres[0] - half[0], centres[:-1] + half, centres[-1] + half[-1]])


def grid_map(
    grid: Grid,
    values: ArrayLike | None = None,
    policy: ArrayLike | None = None,
    *marks: Mark,
    limit: float | None = None,
    digits: int = 1,
    **frame: Unpack[Options],
) -> Picture:
    """A gridworld with each square's value, and an arrowhead for each of its likeliest actions.

    Colours saturate at `±limit`. A grid too large for numbers gets a colour bar in their place.
    Extra `marks` are placed at (column, row). The rest is as `chart`.
    """
    height, width = grid.shape
    letters, floor = np.array([*"".join(grid.rows)]), grid.floor
    places = np.c_[np.divmod(np.arange(height * width), width)[::-1]].astype(float)
    shown = np.zeros(len(places)) if values is None else np.asarray(values, dtype=float)
    reach = limit or np.nanmax(np.abs(shown[floor])) or 1.0
    fills = signed(1.9 * reach).mapping.to_rgba(np.clip(shown, -reach, reach))
    fills[np.isnan(shown)] = to_rgba(_MISSING)
    fills[~floor] = [to_rgba(_SQUARES[letter]) for letter in letters[~floor]] or np.empty((0, 4))
    words = [_NAMES.get(letter, letter.strip(".#")) for letter in letters]
    lettered, few = floor & (letters != "."), len(places) <= _MOST_LABELLED_SQUARES
    beneath = []
    if values is not None and not few:
        frame["scale"] = scale = signed(1.9 * reach)
        beneath = [cells(range(width), range(height), np.where(floor, shown, 0), scale)]
        fills[floor] = to_rgba("none")

    def paint(ax: Axes, _: str) -> None:
        squares = PolyCollection(list(places[:, None] + _CORNERS), facecolors=fills)
        squares.set(edgecolor="#D0D0D0", linewidth=0.6 * few, antialiased=few)
        ax.add_collection(squares, autolim=False)
        if not few:
            return
        if values is None and policy is None:
            _write(ax, places, words, 0.3)
        else:
            spelt = [f"{round(v, digits) + 0.0:.{digits}f}".replace("-", "−") for v in shown]
            texts = np.where(floor, spelt if values is not None else "", words)
            _write(ax, places, [text.replace("nan", "") for text in texts], 0.27)
            _write(ax, places[lettered] - 0.35, letters[lettered].tolist(), 0.22)
        if policy is not None:
            _arrowheads(
                ax, places[floor], np.asarray(policy)[floor], 0.46 - 0.15 * (values is None)
            )

    wordless = {"#": "wall"} | ({} if few else _NAMES)
    keys = [Key(name, _SQUARES[k], "bar") for k, name in wordless.items() if k in letters]
    keys += [_ARROWHEAD] if few and policy is not None else []
    ground = Mark(paint, colour="muted", glyph=None, implied_keys=tuple(keys))
    frame["xlim"], frame["ylim"] = (-0.52, width - 0.48), (height - 0.48, -0.52)
    frame["bare"] = True
    return chart(*beneath, ground, *marks, **frame)


def _write(ax: Axes, places: Floats, texts: Sequence[str], size: float) -> None:
    """Many short texts as one artist, sized in squares: far quicker than a `Text` for each."""
    written = [k for k, text in enumerate(texts) if text]
    to_pixels = AffineDeltaTransform(ax.transData)  # type: ignore[arg-type]
    paths = [_outline(texts[k]) for k in written]
    outlines = PathCollection(paths, offsets=places[written], offset_transform=ax.transData)
    outlines.set(facecolor="#111111", linewidth=0)
    outlines.set_transform(Affine2D().scale(size, -size) + to_pixels)
    ax.add_collection(outlines, autolim=False)


@lru_cache(maxsize=2048)
def _outline(text: str) -> Path:
    path = TextPath((0, 0), text, size=1)
    across = np.asarray(path.vertices)[:, 0]
    shrink = min(1.0, 3.1 / np.ptp(across))
    return path.transformed(Affine2D().translate(-across.max() / 2, -0.36).scale(shrink))


def _arrowheads(ax: Axes, places: Floats, policy: Floats, reach: float) -> None:
    squares, actions = np.nonzero(policy >= policy.max(axis=1, keepdims=True) - 1e-9)
    ahead = np.array(MOVES, dtype=float)[actions, ::-1]
    tips, sideways = places[squares] + reach * ahead, 0.1 * ahead[:, ::-1]
    length = 0.6 - reach
    heads = np.stack([tips, tips - length * ahead + sideways, tips - length * ahead - sideways], 1)
    drawn = PolyCollection(list(heads), facecolors=_ARROWHEAD.colour, linewidths=0)
    ax.add_collection(drawn, autolim=False)


def surface(
    values: ArrayLike,
    scale: Scale,
    *,
    across: tuple[str, str, str],
    back: tuple[str, str, str],
    **frame: Unpack[AxesOptions],
) -> Picture:
    """`values[row, column]` as heights within `scale.limits`, seen from the front and above.

    `across` and `back` each give the name of an axis, and of its first and last column or row.
    """
    heights, (low, high) = np.asarray(values, dtype=float), scale.limits

    def seen(u: ArrayLike, v: ArrayLike, z: ArrayLike) -> Floats:
        x, y, up = np.broadcast_arrays(u, v, (np.asarray(z) - low) / (high - low))
        return np.stack([0.8 * x + 0.72 * y, -0.2 * x + 0.3 * y + 0.62 * up], axis=-1)

    rows, columns = (np.linspace(0, 1, size) for size in heights.shape)
    points = seen(columns, rows[:, None], heights)
    corners = [np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1]]
    far_to_near = np.stack([points[c] for c in corners], axis=2)[::-1].reshape(-1, 4, 2)
    shades = scale.mapping.to_rgba(np.mean([heights[c] for c in corners], axis=0)[::-1].ravel())

    def paint(ax: Axes, colour: str) -> None:
        box = seen([0, 0, 1, 1, 0, 0], [0, 0, 0, 1, 1, 0], [high, *5 * [low]])
        ax.plot(*box.T, color=colour, linewidth=0.9, zorder=0.5)
        mesh = PolyCollection(list(far_to_near), facecolors=shades, edgecolors="#444444", lw=0.5)
        ax.add_collection(mesh, autolim=False)

    def label(u: float, v: float, z: float, text: str, align: str = "center") -> Mark:
        x, y = seen(u, v, z)
        return note(x, y, text, align=align)

    names = [label(-0.04, 0, z, number(z), "right") for z in (low, (low + high) / 2, high)]
    names += [label(0.08, -0.15, low, across[1]), label(1, -0.14, low, across[2])]
    names += [label(1.16, 0, low, back[1]), label(1.12, 0.96, low, back[2])]
    names += [label(0.7, -0.24, low, across[0], "right"), label(1.2, 0.36, low, back[0], "left")]
    frame["xlim"], frame["ylim"], frame["bare"] = (-0.2, 1.8), (-0.32, 0.96), True
    return chart(Mark(paint, colour=MUTED, glyph=None), *names, **frame)


def field(
    grid: Grid, values: ArrayLike, colours: Scale, *marks: Mark, **frame: Unpack[Options]
) -> Picture:
    """A large grid's values as colours alone. The rest is as `chart`."""
    height, width = grid.shape
    coloured = cells(np.arange(width), np.arange(height), np.reshape(values, grid.shape), colours)
    frame.setdefault("xlim", (-0.5, width - 0.5))
    frame.setdefault("ylim", (height - 0.5, -0.5))
    frame.setdefault("scale", colours)
    frame["bare"] = True
    return chart(coloured, *marks, **frame)


def route(grid: Grid, policy: ArrayLike, label: str, *, colour: str, shift: float = 0.0) -> Mark:
    """The path from S that always takes the policy's likeliest action and its likeliest outcome."""
    mdp, best, path = grid.mdp, np.argmax(policy, axis=1), [grid.state("S")]
    while grid.floor[path[-1]] and path[-1] not in path[:-1]:
        chosen = (mdp.state == path[-1]) & (mdp.action == best[path[-1]])
        path.append(int(mdp.next_state[np.argmax(chosen * mdp.probability)]))
    places = np.c_[np.divmod(path, grid.shape[1])].astype(float)
    for end, next_to in ((0, 1), (-1, -2)):  # stop short of the words in the end squares
        places[end] += 0.3 * (places[next_to] - places[end])
    return line(places[:, 1] + shift, places[:, 0] + shift, label, colour=colour)
