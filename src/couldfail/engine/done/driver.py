"""Carries out a criterion's steps in Chromium. It reads `order.json` and writes `result.json`, where it runs."""

import contextlib
import itertools
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from playwright.sync_api import Error, Locator, Page, expect, sync_playwright

Step = dict[str, Any]

PATIENCE_MS = 5000
_GLANCE_MS = 100
_ATTRIBUTES = {
    "expanded": ("expanded", True),
    "collapsed": ("expanded", False),
    "pressed": ("pressed", True),
    "selected": ("selected", True),
}


def _target(page: Page, step: Step, **state: Any) -> Locator:
    if "role" not in step:
        return page.get_by_label(step["label"], exact=True)
    return page.get_by_role(step["role"], name=step.get("name", step.get("label")), exact=True, **state)


def _do(page: Page, step: Step, url: str) -> None:
    action, value = step["do"], str(step.get("value"))
    if action == "goto":
        page.goto(urljoin(url, value))
    elif action == "reload":
        page.reload()
    elif action == "press" and not step.keys() & {"role", "label"}:
        page.keyboard.press(value)
    else:
        method = getattr(_target(page, step), "select_option" if action == "select" else action)
        method(*[value] * (action in ("fill", "press", "select")))


def _expect(page: Page, step: Step, timeout: float) -> None:
    state, value = step["expect"], step.get("value", "")
    if state == "url":
        expect(page).to_have_url(re.compile(re.escape(str(value)) + "$"), timeout=timeout)
    elif state == "title":
        expect(page).to_have_title(str(value), timeout=timeout)
    elif state in _ATTRIBUTES:
        expect(_target(page, step, **dict([_ATTRIBUTES[state]])).first).to_be_visible(timeout=timeout)
    elif state == "text":
        whole_words = re.compile(rf"(?<!\w){re.escape(str(value))}(?!\w)")
        having = _target(page, step).filter(has_text=whole_words)
        expect(having.first).to_be_visible(timeout=timeout)
    elif state in ("value", "count"):
        getattr(expect(_target(page, step)), f"to_have_{state}")(
            value if state == "count" else str(value), timeout=timeout
        )
    elif state == "unchecked":
        expect(_target(page, step)).to_be_checked(checked=False, timeout=timeout)
    else:
        target = _target(page, step)
        getattr(expect(target.first if state in ("visible", "hidden") else target), f"to_be_{state}")(
            timeout=timeout
        )


def _is_idle(page: Page, following: list[Step]) -> bool:
    """Whether the expectations after a click already hold before it."""
    expectations = list(itertools.takewhile(lambda step: "expect" in step, following))
    try:
        for step in expectations:
            _expect(page, step, _GLANCE_MS)
    except (AssertionError, Error):
        return False
    return bool(expectations)


def _seen(page: Page, step: Step) -> str:
    with contextlib.suppress(Error):
        if "role" in step:
            found = page.get_by_role(step["role"]).all_inner_texts()[:5]
            return (
                f"the page's {step['role']} elements read {found}"
                if found
                else f"the page has no {step['role']}"
            )
    return ""


def _walk(page: Page, order: dict[str, Any]) -> dict[str, Any]:
    steps, idle, number, thrown = order["steps"], [], -1, []
    page.on("pageerror", lambda error: thrown.append(f"the page threw: {error.message}"))
    try:
        response = page.goto(order["url"], timeout=30_000)
        if response and response.status >= 400 and not (steps and steps[0].get("do") == "goto"):
            raise AssertionError(f"it answers with status {response.status}")
        for number, step in enumerate(steps):
            if step.get("do") in ("click", "press") and _is_idle(page, steps[number + 1 :]):
                idle.append(number)
            _do(page, step, order["url"]) if "do" in step else _expect(page, step, PATIENCE_MS)
    except (AssertionError, Error) as error:
        said = str(error).partition("\n")[0]
        lines = [
            (_seen(page, steps[number]) if number >= 0 and "strict mode" not in said else "") or said,
            *thrown[:1],
        ]
        return {"failed": number, "error": "\n".join(lines), "idle": idle}
    return {"failed": None, "idle": idle}


def _photograph(page: Page, *, until_still: bool) -> None:
    before = None
    for _ in range(10 if until_still else 1):
        picture = page.screenshot(path="screenshot.png", full_page=True, animations="disabled", caret="hide")
        if picture == before:
            return
        before = picture
        page.wait_for_timeout(150 * until_still)


def main() -> None:
    order = json.loads(Path("order.json").read_text())
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=order["chromium"])
        width, height = order["viewport"]
        page = browser.new_page(
            viewport={"width": width, "height": height}, locale="en-US", timezone_id="UTC"
        )
        page.set_default_timeout(PATIENCE_MS)
        page.set_default_navigation_timeout(30_000)
        result = _walk(page, order)
        with contextlib.suppress(Error):
            _photograph(page, until_still=order["is_still"])
        Path("result.json").write_text(json.dumps(result))
        browser.close()


if __name__ == "__main__":
    main()
