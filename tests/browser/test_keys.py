"""Lesson 05's lab under the keyboard, on slides and in a small window. The tests share a kernel."""

import re

import pytest
from browser import uncovered
from nbformat.v4 import new_code_cell, new_markdown_cell
from playwright.sync_api import expect
from slide_style import METADATA

pytestmark = pytest.mark.browser
NOTE_COMMANDS = "jupyterapp.commands.commandExecuted.connect((_, ran) => window.ran?.push(ran.id))"
# Outside a lab these restart, interrupt, delete, cut, undo, convert, insert, split and move.
STRAY_KEYS = [*"00iiddxzmab", "Enter", "Alt+Enter", "Control+Shift+Minus", "Control+Shift+ArrowUp"]
SPOTS = {
    "a readout": lambda lab: lab.readout("episodes n"),
    "a handle": lambda lab: lab.handle("δ"),
    "a track": lambda lab: lab.cell.locator(".noUi-base").first,
    "a label": lambda lab: lab.cell.locator(".widget-slider .widget-label").first,
    "a heading": lambda lab: lab.cell.get_by_text("bounds", exact=True),
    "a tick box": lambda lab: lab.cell.get_by_role("checkbox", name="close-up"),
    "a scene": lambda lab: lab.button("Less data"),
    "the picture": lambda lab: lab.viewer.locator("img").first,
    "the caption": lambda lab: lab.cell.locator(".lab-caption"),
}


@pytest.fixture(scope="module")
def running(server):
    slide = {"slideshow": {"slide_type": "slide"}}
    cells = [
        new_code_cell("from companion import labs", metadata=slide),
        new_code_cell("labs.safe_evaluation()", metadata=slide),
        new_markdown_cell("The next slide", metadata=slide),
    ]
    server.open_new(cells, **METADATA)
    server.page.evaluate(NOTE_COMMANDS)
    (lab,) = server.run_all()
    yield lab
    server.shut_down_kernels()


@pytest.fixture
def lab(server, running):
    server.page.set_viewport_size({"width": 1280, "height": 720})
    running.button("Start").click()
    return running.settled()


def commands_run_by(page, *keys):
    page.evaluate("window.ran = []")
    for key in keys:
        page.keyboard.press(key)
    return [name for name in page.evaluate("window.ran") if not name.endswith("get-kernel")]


def type_into(readout, text, then="Enter"):
    readout.click()
    readout.page.keyboard.type(text)
    readout.page.keyboard.press(then)


def test_a_typed_value_snaps_to_the_nearest_stop(lab):
    for label, typed, then, stop in [
        ("episodes n", "500", "Enter", "500"),
        ("episodes n", "1000", "Tab", "1,000"),
        ("episodes n", "12,000", "Enter", "10,000"),
        ("episodes n", "1e9", "Shift+Enter", "100,000"),
        ("δ", ".18", "Enter", "0.2"),
        ("mismatch", "-3", "Enter", "0"),
    ]:
        before = lab.pixels
        type_into(lab.readout(label), typed, then)
        expect(lab.readout(label)).to_have_value(stop)
        expect(lab.handle(label)).to_have_attribute("aria-valuetext", stop)
        assert lab.settled().pixels != before


@pytest.mark.parametrize("typed", ["0,2", "small", " "])
def test_what_is_not_a_number_moves_nothing_and_is_told_so(lab, typed):
    type_into(readout := lab.readout("δ"), typed)
    expect(readout).to_have_js_property("validationMessage", "Type a value from 0.001 to 0.5.")
    readout.press("Escape")
    expect(readout).to_have_value("0.05")
    expect(lab.handle("δ")).to_be_focused()


@pytest.mark.parametrize("spot", SPOTS)
def test_after_a_click_in_a_lab_no_key_is_a_command(server, lab, spot):
    for outside in (".cm-content", ".jp-InputPrompt"):  # from edit mode, and from command mode
        server.page.locator(outside).first.click()
        SPOTS[spot](lab).click()
        server.page.wait_for_timeout(100)  # JupyterLab moves the focus as it next draws
        assert commands_run_by(server.page, *STRAY_KEYS) == []
    assert server.page.locator(".cm-content").first.inner_text() == "from companion import labs"


def test_a_menu_keeps_its_keys_too(server, lab):
    lab.cell.get_by_role("combobox").focus()
    assert commands_run_by(server.page, *"00dd", "ArrowDown") == []
    assert "five rights" in lab.cell.get_by_role("combobox").input_value()


def test_the_keys_that_save_leave_and_run_still_do(server, lab):
    page = server.page
    lab.handle("δ").click()
    assert "docmanager:save" in commands_run_by(page, "Control+s")
    page.keyboard.press("Escape")
    expect(lab.cell).to_be_focused()
    lab.button("new sample").press("Tab")
    expect(lab.cell.locator(".lab :focus, .lab:focus")).to_have_count(0)

    lab.button("Less data").click()
    assert "notebook:run-cell-and-select-next" in commands_run_by(page, "Shift+Enter")
    expect(lab.readout("episodes n")).to_have_value("3,000", timeout=30_000)
    expect(page.locator(".jp-Cell.jp-mod-active")).to_contain_text("The next slide")


def test_on_a_slide_the_arrows_and_a_clicker_go_on(server, lab):
    page, caption = server.page, lab.caption
    lab.cell.locator(".jp-InputPrompt").click()
    server.command("deck:start")
    try:
        for spot, key in [
            ("the picture", "ArrowRight"),
            ("the caption", "PageDown"),
            ("a readout", "PageDown"),
            ("a handle", "PageDown"),
        ]:
            # JupyterLab has an unseen bar over the left edge, which would fold the lab away.
            SPOTS[spot](lab).click(position={"x": 3, "y": 8})
            page.keyboard.press(key)
            expect(page.locator(".jp-deck-mod-visible", has_text="The next slide")).to_be_visible()
            page.keyboard.press("PageUp")
            assert lab.settled().caption == caption
        lab.redrawn_by(lambda: lab.handle("δ").press("ArrowUp"))
        lab.redrawn_by(lab.button("Less data").click)
        page.keyboard.press("ArrowRight")
        expect(page.locator(".jp-deck-mod-visible", has_text="The next slide")).to_be_visible()
    finally:
        server.command("deck:stop")
        page.wait_for_timeout(1000)  # a second after a show starts, it shuts the side bars again


@pytest.mark.parametrize("height", [720, 900])
def test_beside_the_file_browser_each_panel_is_seen_with_the_controls(server, lab, height):
    server.page.set_viewport_size({"width": 900, "height": height})
    server.page.evaluate("jupyterapp.shell.activateById('filebrowser')")
    expect(server.page.locator("#filebrowser")).to_be_visible()
    expect(lab.viewer).to_have_class(re.compile("lab-narrow"))
    for panel in lab.settled().viewer.locator("img").all():
        panel.evaluate("panel => panel.scrollIntoView({block: 'end'})")
        for part in (panel, *lab.cell.locator(".lab-dial").all()):
            assert uncovered(part)
        assert panel.bounding_box()["height"] > 0.72 * int(panel.get_attribute("height"))


def test_panels_stack_on_a_phone_and_a_screen_reader_is_told(server, lab):
    server.page.evaluate("jupyterapp.shell.collapseLeft()")
    server.page.set_viewport_size({"width": 480, "height": 900})
    expect(lab.viewer).to_have_class(re.compile("lab-narrow"))
    upper, lower = (image.bounding_box() for image in lab.viewer.locator("img").all())
    assert lower["y"] >= upper["y"] + upper["height"]
    assert min(upper["width"], lower["width"]) > 0.72 * 380

    caption = lab.caption
    lab.slide("δ", 2)
    assert lab.viewer.locator("[aria-live=polite]").inner_text() not in ("", caption)
    expect(lab.handle("δ")).to_have_attribute("aria-valuetext", "0.2")
    expect(lab.cell.get_by_role("combobox", name="world")).to_be_visible()
