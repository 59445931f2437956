"""Debian's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000


@contextmanager
def chromium(host):
    """It runs in that host's network, where mail.example.org is the host itself. Yields a maker of new browsers."""
    program = shutil.which("chromium")
    assert program, "install chromium, as tests/run does"
    with host.network():
        playwright = sync_playwright().start()
    expect.set_options(timeout=PATIENCE_MS)
    faults = []

    def new_page(**options):
        page = browser.new_page(ignore_https_errors=True, **options)
        page.set_default_timeout(PATIENCE_MS)
        page.on("dialog", lambda dialog: (faults.append(f"a script ran: {dialog.message}"), dialog.dismiss()))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on(
            "request", lambda request: "evil" in request.url and faults.append(f"it loaded {request.url}")
        )
        return page

    try:
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP mail.example.org 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=program, args=[*flags, "--no-proxy-server"])
        yield new_page
        assert faults == []
    finally:
        playwright.stop()
