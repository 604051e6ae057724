"""Make the README's picture of the board from `dibs demo`.

Run `.venv/bin/python scripts/screenshot_board.py` after `make setup`. It needs Chromium.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "board.png"
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
WIDTH = 1440
SETTLING_MS = 8_000


def photograph(url: str, password: str, browser_path: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
        page.goto(f"{url}/login")
        page.get_by_label("Username").fill("demo")
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(page.locator("#leases li")).to_have_count(7, timeout=60_000)
        expect(page.get_by_text("Same lines").first).to_be_visible(timeout=60_000)
        page.wait_for_timeout(SETTLING_MS)
        height = int(page.locator("#supply").evaluate("it => it.getBoundingClientRect().bottom"))
        page.set_viewport_size({"width": WIDTH, "height": height + 24})
        page.screenshot(path=PICTURE)
        browser.close()


def main() -> None:
    browser_path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if browser_path is None:
        sys.exit("Chromium was not found.")
    command = [sys.executable, "-m", "dibs", "demo", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            greeting = "".join(demo.stdout.readline() for _ in range(3))
            if not (found := re.search(r"(http\S+).*Password: (\S+)", greeting, re.DOTALL)):
                sys.exit("`dibs demo` did not start.")
            photograph(found[1], found[2], browser_path)
        finally:
            demo.terminate()
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
