"""The lessons in real JupyterLab."""

import re
from functools import partial

import nbformat
import pytest
from browser import ROOT
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
LESSONS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


def saved(lesson):
    """How many pictures and labs the committed lesson holds."""
    cells = nbformat.read(ROOT / "notebooks" / lesson, as_version=4).cells
    data = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    labs = [cell for cell in cells if re.search(r"^labs\.\w+\(\)$", cell.source, re.MULTILINE)]
    return sum("image/png" in one for one in data), len(labs)


def assert_pictures_show(session, count):
    pictures = session.page.locator("dom=.jp-RenderedImage img")
    expect(pictures).to_have_count(count, timeout=30_000)
    pictures.evaluate_all("images => Promise.all(images.map(image => image.decode()))")


def move_every_control(lab):
    """From the keyboard. Each must change the picture.

    test_lab_corners.py draws all the extremes and scenes, and the site's tests press every scene.
    """
    lab.redrawn_by(partial(lab.cell.locator("button[aria-pressed]").last.press, "Enter"))
    lab.redrawn_by(partial(lab.button("Start").press, "Enter"))
    for handle in lab.cell.get_by_role("slider").all():
        at_the_end = handle.get_attribute("aria-valuenow") == handle.get_attribute("aria-valuemax")
        lab.redrawn_by(partial(handle.press, "Home" if at_the_end else "End"))
        lab.button("Start").press("Enter")  # at one control's end, another may make no difference
    for box in lab.cell.get_by_role("checkbox").all():
        lab.redrawn_by(partial(box.press, "Space"))
    for menu in lab.cell.get_by_role("combobox").all():
        for key in ("ArrowDown", "Home"):
            lab.redrawn_by(partial(menu.press, key))
    for button in lab.button("new sample").all():
        lab.redrawn_by(partial(button.press, "Space"))
    expect(lab.cell.locator(".lab-still p").first).to_have_text(lab.caption, timeout=30_000)


def assert_reopens_as_left(session, labs, reopen):
    lesson, last = session.opened.name, [lab.caption for lab in labs]
    pictures, _ = saved(lesson)
    session.command("docmanager:save")
    session.shut_down_kernels()
    reopen(lesson)
    assert_pictures_show(session, pictures)
    for lab, caption in zip(labs, last, strict=True):
        lab.cell.scroll_into_view_if_needed()
        expect(lab.cell.get_by_text(caption)).to_be_visible()
        expect(lab.cell.get_by_text("Run ▸ Run All Cells")).to_be_visible()
        expect(lab.cell.get_by_text("Loading widget")).to_have_count(0, timeout=30_000)
        assert "model not found" not in lab.cell.inner_text()


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_lesson_is_read_run_presented_played_with_and_reopened(session, lesson):
    pictures, lab_count = saved(lesson)
    session.switch_to(lesson)
    assert_pictures_show(session, pictures)

    labs = session.run_all()
    assert len(labs) == lab_count > 0
    overflowing = [slide.name for slide in session.slides() if not slide.fits]
    assert overflowing == []
    for lab in labs:
        move_every_control(lab)
    assert session.errors() == []

    assert_reopens_as_left(session, labs, session.switch_to)


def test_run_all_leaves_a_newcomer_at_the_first_lab_which_outlasts_the_page(session):
    session.open(LESSONS[0])
    (lab,) = session.run_all()
    session.page.wait_for_timeout(1500)  # JupyterLab has had its own say about scrolling by then
    expect(lab.handle("δ")).to_be_in_viewport()
    expect(lab.viewer.locator("img")).to_be_in_viewport(ratio=0.9)
    assert_reopens_as_left(session, [lab], session.open)
