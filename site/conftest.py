"""The built site, served to Chromium. `make test-site` builds its pages first."""

from collections.abc import Iterator
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread

import pytest
from browser import ROOT, chromium, launch
from lab_calls import NAMES
from lab_frames import frame_file, save_frame
from lab_stops import every_setting
from playwright.sync_api import BrowserContext, Page, sync_playwright

from companion.labs.machinery.recipe import Settings

SITE = ROOT / "build" / "site-test" / "html"
_DRAWING = Lock()


@cache
def planned() -> dict[str, tuple[str, Settings]]:
    """Each frame that `make site` draws, by its file."""
    return {frame_file(name, at): (name, at) for name in NAMES for at in every_setting(name)}


class Handler(SimpleHTTPRequestHandler):
    """Draws a frame when it is first asked for, and only if `make site` would have."""

    def do_GET(self) -> None:
        if (file := self.path.removeprefix(f"/{SITE.name}/")) in planned():
            with _DRAWING:
                if not (SITE / file).exists():
                    save_frame(SITE, planned()[file])
        super().do_GET()

    def log_message(self, *_: object) -> None:
        pass


@pytest.fixture(scope="session")
def home() -> Iterator[str]:
    """The site is served from a subfolder, as it is on GitHub Pages."""
    handler = partial(Handler, directory=SITE.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{SITE.name}/"
        server.shutdown()


@pytest.fixture(scope="session")
def window(home: str) -> Iterator[BrowserContext]:
    """A phone's. Each test gets a tab in it, since a new window costs four times as much."""
    assert chromium(), "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        phone = {"width": 360, "height": 800}
        window = launch(playwright).new_context(base_url=home, viewport=phone)
        window.new_page()  # which keeps it open
        yield window


@pytest.fixture
def page(window: BrowserContext, home: str) -> Iterator[Page]:
    """A failed request, a request to another host or a script error fails."""
    faults: list[str] = []
    page = window.new_page()
    page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
    page.on("response", lambda reply: reply.status < 400 or faults.append(reply.url))
    page.on("pageerror", lambda error: faults.append(str(error)))
    yield page
    page.close()
    assert faults == []
