"""Every lab as a learner sees it, after moving its controls to their extremes."""

import re
from functools import cache

import captions
import numpy as np
import pytest
from corners import corners
from pictures import faults_in, from_url, misleading, pixels, plainly_drawn, touches_the_edge
from scipy.ndimage import uniform_filter

from companion import labs
from companion.labs.machinery.recipe import picture_of, place_of
from companion.labs.machinery.shell import View

LABS = [name for name in labs.__all__ if name != "Lab"]


@cache
def opened(name):
    """One view for all of a lab's corners, so that each is drawn over what came before."""
    return View(getattr(labs, name)())


def figures_in(caption):
    spelt = re.findall(r"[−-]?\d[\d,]*\.?\d*(?:\s?×\s?10[⁻⁰¹²³⁴-⁹]+)?", caption)
    plain = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ", ")
    return np.array([float(text.translate(plain).replace("×10", "e")) for text in spelt])


def settings_of(name):
    lab = getattr(labs, name)()
    return [*corners(lab), *lab.scenes.values()]


@pytest.mark.parametrize(
    ("name", "corner"), [(name, corner) for name in LABS for corner in settings_of(name)], ids=str
)
def test_a_lab_shows_the_picture_and_the_figures_for_its_settings(name, corner):
    view = opened(name)
    settings = view.lab.settings | corner
    numbers = view.lab.numbers(**settings)
    picture = picture_of(view.lab, numbers)
    assert misleading(picture) == []
    for narrow in (False, True):
        answer = view.answer("show", place_of(view.lab, settings), narrow)
        panels = picture.apart(narrow=narrow)
        for png, panel in zip(map(from_url, answer["urls"]), panels, strict=True):
            figure, plain = plainly_drawn(panel)
            assert faults_in(figure, plain) == []
            assert not touches_the_edge(png)
            # Blurring forgives a palette and half a pixel. A missing or stale mark survives it.
            difference = pixels(png).astype(np.float32) - plain
            assert np.abs(uniform_filter(difference, (7, 7, 1))).max() < 40

    caption = answer["caption"]
    assert not {"nan", "inf", "undefined"} & set(re.findall(r"[a-z]+", caption))
    shown = figures_in(caption)
    for expected in getattr(captions, name)(numbers, **settings):
        digits = 3 if 1e-4 <= abs(expected) < 1e7 else 2
        near = np.isclose(shown, expected, rtol=5.1 * 10.0**-digits, atol=1e-12)
        to_decimals = expected > 0.01 and {round(expected, 2), round(expected, 3)} & set(shown)
        assert near.any() or to_decimals, (expected, caption)
