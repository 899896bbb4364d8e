"""A lecture on a server that stops idle kernels as Binder does, but after seconds."""

import os

import pytest
from browser import chromium, jupyterlab
from playwright.sync_api import expect

CULL = {"cull_idle_timeout": 15, "cull_interval": 1, "cull_connected": True}
KERNELS = """async () => {
    const { kernels } = jupyterapp.serviceManager;
    await kernels.refreshRunning();
    return [...kernels.running()].length;
}"""


@pytest.mark.skipif(not (chromium() or os.environ.get("CI")), reason="there is no Chromium")
def test_a_kernel_outlasts_a_lecture_and_not_an_empty_room(monkeypatch):
    monkeypatch.setenv("BINDER_LAUNCH_HOST", "http://127.0.0.1/")
    with jupyterlab(
        1280, 720, *(f"--MappingKernelManager.{k}={v}" for k, v in CULL.items())
    ) as session:
        page = session.page
        page.clock.install()
        session.open("00_start_here.ipynb")
        (lab,) = session.run_all()
        page.locator(".jp-Notebook .jp-Cell").first.click(position={"x": 30, "y": 10})
        session.command("deck:start")

        def minutes_pass(minutes, real_ms):
            for _ in range(minutes):
                page.clock.fast_forward(60_000)
                page.wait_for_timeout(real_ms)

        for key in ("ArrowRight", "ArrowLeft"):  # fifty minutes, without a sight of the lab
            minutes_pass(25, 500)
            page.keyboard.press(key)
        assert page.evaluate(KERNELS) == 1
        session.command("deck:stop")
        lab.redrawn_by(lab.button("Few records").click)

        minutes_pass(25, 1000)
        assert page.evaluate(KERNELS) == 0
        lab.button("new sample").click()
        expect(lab.status).to_contain_text("Binder stops a kernel", timeout=30_000)
