"""A headless Chromium that can reach nothing but loopback."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from support import need

# Only a hang should run into this, however busy the machine is.
PATIENCE_SECONDS = 120

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    """Yields Playwright's browser. Leave it before the module ends: Playwright holds the thread's event loop."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    need(path, "needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS, timeout=PATIENCE_SECONDS * 1000)
        try:
            yield browser
        finally:
            browser.close()
