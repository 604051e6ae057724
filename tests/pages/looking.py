"""Ways of looking at a page."""

import re

from axe_playwright_python.sync_playwright import Axe
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

COLOUR_RULES = ["color-contrast", "link-in-text-block"]
RUN_AXE = "async (options) => (await axe.run(options)).violations"


def text_of(response):
    """What a person reads in the page's main part."""
    main = re.search(r"<main.*</main>", response.text, re.DOTALL)[0]
    return " ".join(strip_tags(main.replace("<", " <")).split())


def fields_of(response, address):
    """The hidden fields of the page's form that posts there."""
    form = re.search(f'<form[^>]* action="{address}".*?</form>', response.text, re.DOTALL)[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form))


def press(client, path, address, **typed):
    return client.post(address, fields_of(client.get(path), address) | typed)


def queries_for(client, path):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)


def refresh(page):
    """Poll now, and wait until the live regions show the answer."""
    page.evaluate(
        """async () => {
            const live = await import("/static/live.js");
            await new Promise((done) => {
                // A poll that was already under way may have read too early.
                const wait = () => document.addEventListener("live:refreshed", done);
                document.addEventListener("htmx:beforeSend", wait, { once: true });
                live.refresh();
            });
        }"""
    )


def stop_polling(page):
    """Until its next load the page stays as it is, as a tab in the background does."""
    refresh(page)
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")


def accessibility_faults(page):
    """What axe-core finds serious or critical, in either theme."""
    page.evaluate(Axe().axe_script)
    faults = []
    # The themes differ only in colour, so the second needs only the rules about that.
    for theme, rules in (("light", {}), ("dark", {"runOnly": COLOUR_RULES})):
        page.emulate_media(color_scheme=theme)
        violations = page.evaluate(RUN_AXE, {"resultTypes": ["violations"], **rules})
        faults += [
            f"{page.url} {theme} {violation['id']}: {node['html'][:200]}"
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
    return faults


def scrolls_sideways(page, width=360):
    page.set_viewport_size({"width": width, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
