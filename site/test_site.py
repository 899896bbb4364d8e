"""The built site, read as files and in Chromium."""

import json
import re
from functools import cache
from inspect import getmodule, ismodule
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from browser import ROOT
from bs4 import BeautifulSoup
from conftest import SITE
from playwright.sync_api import Page, expect

import companion

LESSONS = sorted(ROOT.glob("notebooks/*.ipynb"))
NOTEBOOKS = [*LESSONS, *sorted(ROOT.glob("notebooks/homework/*.ipynb"))]


def address(source: Path) -> str:
    return source.relative_to(ROOT).with_suffix(".html").as_posix()


@cache
def parsed(file: Path) -> BeautifulSoup:
    return BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser")


@cache
def anchors(file: Path) -> set[str]:
    return {tag["id"] for tag in parsed(file).find_all(id=True)}


def test_the_front_page_leads_to_every_lesson_and_page_of_the_manual() -> None:
    sidebar = {link["href"] for link in parsed(SITE / "index.html").select(".bd-docs-nav a")}
    assert {address(source) for source in [*NOTEBOOKS, *ROOT.glob("docs/*.md")]} <= sidebar


def test_every_link_leads_somewhere() -> None:
    """Sphinx does not check raw HTML, or the links from source code back to the reference."""
    broken = []
    for file in sorted({*SITE.rglob("*.html")} - {*SITE.glob("_static/**/*.html")}):
        for link in parsed(file).select("a[href]"):
            url = urlsplit(link["href"])
            target = (file.parent / unquote(url.path)).resolve() if url.path else file
            if not url.scheme and not (
                target.is_file() and (not url.fragment or unquote(url.fragment) in anchors(target))
            ):
                broken.append(f"{file.relative_to(SITE)}: {link['href']}")
    assert broken == []


@pytest.mark.parametrize("lesson", LESSONS, ids=address)
def test_pictures_keep_their_alt_text_and_labs_their_captions(lesson: Path) -> None:
    cells = json.loads(lesson.read_text(encoding="utf-8"))["cells"]
    saved = [output for cell in cells for output in cell.get("outputs", []) if "data" in output]
    alts = [out["metadata"]["image/png"]["alt"] for out in saved if "image/png" in out["data"]]
    article = parsed(SITE / address(lesson)).article
    assert [image["alt"] for image in article.select(".cell_output .image-reference img")] == alts
    labs = article.select(".cell_output:has(img):has(.lab-still) .lab-note")
    assert len(labs) == sum("lab-still" in str(output["data"]) for output in saved) > 0
    assert "Run this cell in JupyterLab" not in article.text


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=address)
def test_maths_is_typeset_and_the_page_fits(page: Page, notebook: Path) -> None:
    page.goto(address(notebook))
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0, timeout=60_000)
    # MathJax shows an unknown command in red, and carries on.
    expect(page.locator("mjx-merror, mjx-mtext[style*='red']")).to_have_count(0)
    prose = " ".join(page.locator("article :is(p, summary)").all_inner_texts())
    assert "$" not in prose
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_menu_opens_on_a_phone(page: Page) -> None:
    page.goto("index.html")
    page.locator(".primary-toggle:visible").click()
    page.get_by_role("link", name="00 · Start here").click(timeout=10_000)
    expect(page).to_have_url(re.compile("00_start_here"))


def test_the_reference_keeps_an_equation_as_it_was_typed(page: Page) -> None:
    page.goto("docs/api/companion.bounds.html")
    expect(page.locator("article dd pre").first).to_have_text("mean − upper · sqrt(ln(1/δ) / 2n)")


def test_every_public_name_has_an_entry_and_every_part_of_safety_a_page() -> None:
    modules = [getattr(companion, name) for name in companion.__all__]
    for module in filter(ismodule, modules):
        own = (n for n, f in vars(module).items() if getmodule(f) is module and n[0] != "_")
        names = [n for n in getattr(module, "__all__", own) if callable(getattr(module, n))]
        entries = anchors(SITE / "docs" / "api" / f"{module.__name__}.html")
        assert {f"{module.__name__}.{name}" for name in names} <= entries
    source = parsed(SITE / "docs" / "api" / "companion.safety.bound.html").article.text
    assert "def lower_bound" in source


def test_no_name_in_the_reference_keeps_its_backticks() -> None:
    pages = SITE.glob("docs/api/*.html")
    texts = [text for page in pages for text in parsed(page).article.find_all(string=True)]
    assert texts
    assert [text for text in texts if "`" in text and not text.find_parent("pre")] == []


def test_a_docstrings_table_of_names_becomes_prose() -> None:
    terms = parsed(SITE / "docs/api/companion.safety.html").select("dl.simple > dt")
    meanings = {term.text: " ".join(term.find_next("dd").text.split()) for term in terms}
    assert "that either policy could make" in meanings["min_return, max_return"]
    assert meanings["delta"] == "The chance that a bound may be wrong."


# Text that runs past the window or its own box. Tables, diagrams and source code may scroll.
CUT_OFF = """() => [...document.querySelectorAll("article :is(h1, p, dt, dd, li, pre)")]
    .filter(part => !part.closest("table, .diagram, .highlight-default"))
    .filter(part => !part.matches("pre") || location.pathname.includes("/api/"))
    .filter(part => part.getBoundingClientRect().right > innerWidth
        || (part.clientWidth && part.scrollWidth > part.clientWidth + 1))
    .map(part => part.textContent.slice(0, 60))"""


def test_no_text_of_the_manual_or_the_reference_is_cut_off_on_a_phone(page: Page) -> None:
    cut = {}
    for file in sorted(SITE.glob("docs/**/*.html")):
        page.goto(file.relative_to(SITE).as_posix())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), file.name
        cut[file.name] = page.evaluate(CUT_OFF)
    assert {name: parts for name, parts in cut.items() if parts} == {}


def test_a_still_figure_opens_at_the_size_at_which_it_was_drawn(page: Page) -> None:
    page.goto("notebooks/04_importance_sampling.html")
    figure, enlarged = page.locator(".cell_output img").first, page.get_by_role("dialog")
    drawn = int(figure.get_attribute("width"))
    for close in (enlarged.get_by_role("button").click, lambda: page.keyboard.press("Escape")):
        figure.click()
        assert figure.bounding_box()["width"] < enlarged.locator("img").bounding_box()["width"]
        assert enlarged.locator("img").bounding_box()["width"] == drawn
        assert enlarged.locator("div").evaluate("box => (box.scrollLeft = 99, box.scrollLeft)")
        close()
        expect(enlarged).to_have_count(0)


def test_a_wide_formula_scrolls_inside_its_shadows(page: Page) -> None:
    page.goto("notebooks/11_long_episodes.html")
    formula = page.locator("div.math", has=page.locator("mjx-container")).first
    expect(formula).to_have_css(
        "background-attachment", re.compile("local.*scroll"), timeout=60_000
    )
    assert formula.evaluate("box => (box.scrollLeft = 50, box.scrollLeft)") == 50
