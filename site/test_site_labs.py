"""The labs on the built site."""

import json
import re
from functools import partial
from html import unescape
from itertools import product
from pathlib import Path

import lab_frames
import pytest
from browser import ROOT, LiveLab, uncovered
from conftest import SITE, planned
from lab_calls import NAMES, lab_call
from lab_stops import STOPS, coarse
from playwright.sync_api import Page, expect

from companion.labs.machinery.recipe import Settings

PAGES = {
    name: f"notebooks/{lesson.stem}.html"
    for lesson in sorted(ROOT.glob("notebooks/*.ipynb"))
    for name in re.findall(r'"labs\.(\w+)\(', lesson.read_text(encoding="utf-8"))
}
# Of the size at which it was drawn. The smallest text is then 10 pixels high.
LEAST_SCALE = 0.72
SCALES = "images => images.map(image => image.clientWidth / image.getAttribute('width'))"


# The test's server would have to draw every neighbouring frame.
NOTHING_AHEAD = """document.addEventListener("readystatechange", () => {
    for (const { dataset } of document.querySelectorAll(".lab"))
        dataset.lab = JSON.stringify({ ...JSON.parse(dataset.lab), ahead: false });
})"""


def opened(page: Page, name: str, address: str = "") -> LiveLab:
    page.goto(address or PAGES[name])
    return LiveLab(page.locator(f".lab[data-frames$='/{name}']").first).settled()


def test_every_lab_is_on_a_page() -> None:
    assert set(PAGES) == set(NAMES)


def test_a_lab_is_drawn_in_full_and_a_site_that_is_too_large_is_refused(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(lab_frames, "MOST_BYTES", 10_000)
    with pytest.raises(SystemExit, match="Offer fewer stops"):
        lab_frames.draw_all(tmp_path, ["cliff_routes"])
    for file in [tmp_path / file for file, (lab, _) in planned().items() if lab == "cliff_routes"]:
        forms = json.loads(file.read_text(encoding="utf-8")).values()
        assert all(file.with_name(panel).exists() for form in forms for panel in form["files"])


@pytest.mark.parametrize("name", PAGES)
def test_every_place_that_the_page_can_reach_is_drawn_for_publishing(name: str) -> None:
    html = (SITE / PAGES[name]).read_text(encoding="utf-8")
    lab = json.loads(unescape(re.findall(f'/{name}" data-lab="(.*?)"', html)[0]))
    for scene in lab["scenes"]:
        dials = zip(lab["dials"], lab["shown"], scene["place"], strict=False)
        stops = [range(len(dial["stops"])) if shown else [at] for dial, shown, at in dials]
        for place in product(*stops, [0]):
            assert f"_labs/{name}/{'-'.join(map(str, place))}.json" in planned()
    assert {"delta", "mismatch"} & coarse(name).controls.keys() <= STOPS[name].keys()


@pytest.mark.parametrize(
    "source",
    [
        "labs.safe_evaluation(my_bound=mine)",
        "labs.first_bound(n=size)",
        "labs.first_bound(seed=3)",
        "labs.first_bound(**{'n': 100})",
        "labs.Lab(compute, draw, describe, [])",
        "%time labs.first_bound()",
        "lab",
    ],
)
def test_a_lab_that_needs_a_kernel_is_not_taken_for_another(source: str) -> None:
    assert lab_call({"source": source}) is None


def show_every_scene(live: LiveLab, name: str) -> Settings:
    """The answer is the last one's settings."""
    lab = coarse(name)
    for scene, settings in lab.scenes.items():
        live.redrawn_by(partial(live.button(scene).press, "Enter"))
        assert live.caption == lab.describe(lab.numbers(**settings))
        assert min(live.viewer.locator("img").evaluate_all(SCALES)) >= LEAST_SCALE
    assert live.cell.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return settings


@pytest.mark.parametrize("name", PAGES)
def test_scenes_and_controls_show_what_python_computes(page: Page, name: str) -> None:
    """On a phone, and then on a laptop."""
    page.add_init_script(NOTHING_AHEAD)
    page.route("**/tex-chtml.js", lambda route: route.fulfill(body=""))  # slow, and tested apart
    live, lab = opened(page, name), coarse(name)
    settings = show_every_scene(live, name)
    for control in map(lab.controls.get, STOPS[name]):
        (dial,) = control.dials
        role = {"slider": "slider", "menu": "combobox", "switch": "checkbox"}[dial.kind]
        first = settings[control.name] != control.options[0]
        key = "Space" if dial.kind == "switch" else "Home" if first else "End"
        live.cell.get_by_role(role, name=control.label).press(key)
        settings = settings | {control.name: control.options[0 if first else -1]}
        assert live.settled().caption == lab.describe(lab.numbers(**settings))
    live.button("Start").press("Enter")
    live.settled()
    page.set_viewport_size({"width": 1280, "height": 800})
    page.wait_for_function("innerWidth === 1280")
    expect(live.settled().viewer).not_to_have_class(re.compile("lab-narrow"), timeout=30_000)
    show_every_scene(live, name)


def test_the_front_page_has_a_lab_and_fetches_one_frame_until_it_is_touched(page: Page) -> None:
    fetched: list[str] = []
    page.on("request", lambda sent: "_labs/" in sent.url and fetched.append(sent.url))
    live = opened(page, "first_bound", "index.html")
    page.wait_for_load_state("networkidle")
    assert [url.rpartition(".")[2] for url in fetched] == ["json", "webp"]
    live.slide("δ", 1)
    expect(live.handle("δ")).to_have_attribute("aria-valuetext", "0.2")


def test_after_back_the_readouts_the_sliders_and_the_picture_agree(page: Page) -> None:
    live, lab = opened(page, "first_bound"), coarse("first_bound")
    live.slide("δ", 1)
    page.goto("docs/install.html")
    page.go_back()
    page.wait_for_timeout(300)  # a browser fills in a form's old values after the page has loaded
    delta = lab.controls["delta"].options[int(live.handle("δ").input_value())]
    expect(live.cell.locator("[type=range] + span").first).to_have_text(str(delta))
    assert live.settled().caption == lab.describe(lab.numbers(delta=delta))


def test_on_a_phone_the_controls_stay_in_sight_above_the_last_panel(page: Page) -> None:
    live = opened(page, "safe_evaluation")
    panel = live.viewer.locator("img").last
    panel.evaluate("panel => panel.scrollIntoView({block: 'end', behavior: 'instant'})")
    for part in (panel, live.handle("δ")):
        assert uncovered(part)


def test_a_frame_that_cannot_be_fetched_is_reported_and_can_be_tried_again(page: Page) -> None:
    live = opened(page, "first_bound")
    page.route("**/_labs/**", lambda route: route.abort())
    live.button("Few records").click()
    expect(live.status).to_contain_text("could not be fetched")
    expect(live.status).to_contain_text("episodes n = 3,000")
    page.unroute("**/_labs/**")
    live.button("Try again").click()
    assert "0.25%" in live.settled().caption
