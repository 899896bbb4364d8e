"""Drive real JupyterLab in Chromium, on a throwaway copy of the notebooks."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from playwright.sync_api import Browser, Locator, Page, Playwright, expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PATIENCE_MS = 180_000
_QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# For `dom=`. Playwright's own CSS walks the whole page in JavaScript, which in a lesson is slow.
_NATIVE_CSS = "{queryAll: (root, selector) => [...root.querySelectorAll(selector)]}"
_SETTINGS = {"docmanager-extension/plugin": {"autosave": False}}
_IS_PRESENTED = """index => {
    const { activeCellIndex, activeCell } = window.jupyterapp.shell.currentWidget.content;
    return activeCellIndex === index && activeCell.hasClass("jp-deck-mod-visible");
}"""
_START_CELL = """([index, source]) => {
    const notebook = window.jupyterapp.shell.currentWidget.content;
    notebook.activeCellIndex = index;
    if (source !== null) notebook.activeCell.model.sharedModel.setSource(source);
    notebook.activeCell.model.executionCount = null;
    window.jupyterapp.commands.execute("notebook:run-cell");
}"""
_ALL_IN_SIGHT = """async cells => {
    await window.MathJax?.startup?.promise;
    await new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    const parts = ".jp-RenderedHTMLCommon, .jp-OutputArea-output, .cm-scroller, mjx-container";
    return cells.flatMap(cell => [...cell.querySelectorAll(parts)]).every(part => {
        const box = part.getBoundingClientRect();
        const inside = box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth;
        return !box.height || (inside && part.scrollWidth <= part.clientWidth + 2);
    });
}"""
_UNCOVERED = """part => {
    const { left, width, top, bottom } = part.getBoundingClientRect();
    const seenAt = y => document.elementFromPoint(left + width / 2, y);
    return [top + 3, bottom - 3].every(y => part.contains(seenAt(y)));
}"""
_DIGEST = """async viewer => {
    const files = [...viewer.querySelectorAll("img")].map(async i => (await fetch(i.src)).blob());
    const bytes = await new Blob(await Promise.all(files)).arrayBuffer();
    return new Uint8Array(await crypto.subtle.digest("SHA-1", bytes)).join();
}"""
# Playwright looks less and less often, and a lab fills the gaps by drawing ahead.
_SOON_CURRENT = """async viewer => {
    viewer.scrollIntoViewIfNeeded();
    const giveUp = performance.now() + 2000;
    do await new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)));
    while (viewer.dataset.state !== "current" && performance.now() < giveUp);
}"""


def chromium() -> str | None:
    """The shell is the same engine, without the cost of windows and tabs that nobody sees."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=chromium(), args=_QUIET_CHROMIUM)


def uncovered(part: Locator) -> bool:
    """Whether it is in the window from top to bottom, with nothing over it."""
    return part.evaluate(_UNCOVERED)


@dataclass
class LiveLab:
    """A lab on the page, in a notebook or on the site."""

    cell: Locator

    @property
    def viewer(self) -> Locator:
        return self.cell.locator(".lab-viewer")

    @property
    def status(self) -> Locator:
        return self.cell.locator(".lab-status")

    @property
    def pixels(self) -> str:
        """A digest of the picture."""
        return self.viewer.evaluate(_DIGEST)

    @property
    def caption(self) -> str:
        return self.cell.locator(".lab-caption").text_content() or ""

    def handle(self, label: str) -> Locator:
        return self.cell.get_by_role("slider", name=label, exact=True)

    def readout(self, label: str) -> Locator:
        slider = self.cell.page.get_by_role("slider", name=label, exact=True)
        return self.cell.locator(".lab-dial", has=slider).locator(".widget-readout")

    def button(self, name: str) -> Locator:
        return self.cell.get_by_role("button", name=name, exact=True)

    def settled(self) -> "LiveLab":
        """Wait until the picture belongs to the controls."""
        self.viewer.evaluate(_SOON_CURRENT)
        expect(self.viewer).to_have_attribute("data-state", "current", timeout=60_000)
        return self

    def redrawn_by(self, action: Callable[[], object]) -> None:
        """Do something to a control, and wait for the picture, which must be another."""
        before = self.settled().pixels
        action()
        assert self.settled().pixels != before

    def slide(self, label: str, stops: int) -> None:
        for _ in range(abs(stops)):
            key = "ArrowRight" if stops > 0 else "ArrowLeft"
            self.redrawn_by(lambda key=key: self.handle(label).press(key))


@dataclass
class Slide:
    """The slide now on the screen. It `fits` if none of it is out of sight or has to scroll."""

    name: str
    fits: bool


@dataclass
class JupyterLab:
    page: Page
    url: str
    token: str
    folder: Path
    opened: Path = Path()

    @property
    def cells(self) -> Locator:
        return self.page.locator("dom=.jp-Notebook .jp-Cell")

    def open(self, notebook: str) -> None:
        self.opened = self.folder / notebook
        self.page.goto(f"{self.url}lab/tree/{notebook}?reset&token={self.token}")
        self.cells.first.wait_for()
        wait_until_idle(self.page)  # a command given any sooner is lost

    def switch_to(self, notebook: str) -> None:
        """As `open`, without loading JupyterLab again. Any changes to the last one are dropped."""
        if not self.page.evaluate("Boolean(window.jupyterapp?.shell.currentWidget)"):
            return self.open(notebook)
        self.opened = self.folder / notebook
        self.page.evaluate("window.jupyterapp.shell.currentWidget.dispose()")
        self.command("docmanager:open", path=notebook)
        self.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.ready")
        self.cells.first.wait_for()
        wait_until_idle(self.page)

    def open_new(self, cells: list[nbformat.NotebookNode], **metadata: object) -> None:
        metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
        name = f"scratch_{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=metadata)
        nbformat.write(notebook, self.folder / name)
        self.open(name)

    def command(self, name: str, **arguments: object) -> None:
        run = "([name, args]) => window.jupyterapp.commands.execute(name, args).then(() => null)"
        self.page.evaluate(run, [name, arguments])

    def run_all(self) -> list[LiveLab]:
        self.command("notebook:run-all-cells")
        self.wait_for_cells()
        return self.labs()

    def start_cell(self, index: int, source: str | None = None) -> Locator:
        """Set a cell running, with a new `source` if one is given, and do not wait for it."""
        self.page.evaluate(_START_CELL, [index, source])
        return self.cells.nth(index)

    def run_cell(self, index: int, source: str | None = None) -> Locator:
        cell = self.start_cell(index, source)
        expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\d"), timeout=60_000)
        return cell

    def wait_for_cells(self) -> None:
        running = self.page.locator("dom=.jp-InputPrompt", has_text="*")
        expect(running).to_have_count(0, timeout=PATIENCE_MS)

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(50)

    def labs(self) -> list[LiveLab]:
        cells = self.page.locator("dom=.jp-CodeCell:has(.lab-still)")
        labs = [LiveLab(cell) for cell in cells.all()]
        for lab in labs:
            lab.cell.locator(".lab-viewer[data-state]").wait_for(state="attached")
        return labs

    def slides(self) -> Iterator[Slide]:
        """Present the open notebook with the → key, and give each slide once it is complete."""
        saved = nbformat.read(self.opened, as_version=4).cells
        kinds = [cell.metadata.get("slideshow", {}).get("slide_type") for cell in saved]
        stops = [index for index, kind in enumerate(kinds) if kind not in ("skip", "notes")]
        self.cells.first.click(position={"x": 30, "y": 10})
        self.command("deck:start")
        for index, following in zip_longest(stops, stops[1:]):
            self.page.wait_for_function(_IS_PRESENTED, arg=index, timeout=30_000)
            if following is None or kinds[following] == "slide":
                shown = self.page.locator("dom=.jp-Cell.jp-deck-mod-visible")
                yield Slide(f"{self.opened.stem}, cell {index}", shown.evaluate_all(_ALL_IN_SIGHT))
            self.page.keyboard.press("ArrowRight")
        self.command("deck:stop")

    def choose(self, menu: str, item: str) -> None:
        """From the menu bar, agreeing to whatever it asks."""
        self.page.get_by_role("menuitem", name=menu, exact=True).click()
        self.page.get_by_role("menuitem", name=item).click()
        self.page.wait_for_timeout(1000)
        for confirm in self.page.locator(".jp-Dialog .jp-mod-accept").all():
            confirm.click()

    def cull_kernels(self) -> None:
        """As Binder does: the server ends them, and the page is not asked."""
        address, token = f"{self.url}api/kernels", {"token": self.token}
        for kernel in self.page.request.get(address, params=token).json():
            self.page.request.delete(f"{address}/{kernel['id']}", params=token)

    def shut_down_kernels(self) -> None:
        self.page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")

    def errors(self) -> list[str]:
        kinds = ("application/vnd.jupyter.stderr", "application/vnd.jupyter.error")
        outputs = self.page.locator(
            "dom=" + ", ".join(f'[data-mime-type="{kind}"]' for kind in kinds)
        )
        stopped = self.page.locator("dom=.lab-caption", has_text="The lab stopped")
        return outputs.all_inner_texts() + stopped.all_inner_texts()


def wait_until_idle(page: Page) -> None:
    page.wait_for_selector(r"dom=#jp-main-statusbar >> text=/\| Idle/", state="attached")


@contextmanager
def jupyterlab(width: int = 1440, height: int = 1000, *options: str) -> Iterator[JupyterLab]:
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, token = Path(scratch, "course"), secrets.token_hex()
        shutil.copytree(ROOT / "notebooks", folder)
        with _server(Path(scratch), folder, token, options) as url:
            playwright.selectors.register("dom", _NATIVE_CSS)
            browser = launch(playwright)
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(PATIENCE_MS)
            page.on("dialog", lambda dialog: dialog.accept())  # "leave without saving?"
            yield JupyterLab(page, url, token, folder)
            browser.close()


@contextmanager
def _server(scratch: Path, folder: Path, token: str, options: tuple[str, ...]) -> Iterator[str]:
    for plugin, settings in _SETTINGS.items():
        file = scratch / "config/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings))
    own = {f"JUPYTER_{name.upper()}_DIR": str(scratch / name) for name in ("config", "data")}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--port=0"]
    command += ["--expose-app-in-browser", "--ip=127.0.0.1", "--LabApp.extension_manager=readonly"]
    with (scratch / "server.log").open("w") as log:
        course = {"JUPYTER_TOKEN": token, "JUPYTER_CONFIG_PATH": str(ROOT / ".jupyter")}
        environment = os.environ | own | course
        server = subprocess.Popen(
            [*command, *options], cwd=folder, env=environment, stdout=log, stderr=log
        )
    try:
        while not (found := [*scratch.glob("data/runtime/jpserver-*-open.html")]):
            if server.poll() is not None:
                raise RuntimeError((scratch / "server.log").read_text())
            time.sleep(0.1)
        details = found[0].with_name(found[0].name.replace("-open.html", ".json"))
        yield json.loads(details.read_text())["url"]
    finally:
        server.terminate()
        server.wait()
