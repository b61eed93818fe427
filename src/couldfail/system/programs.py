"""Finds programs that go by several names."""

import shutil

_CHROMIUM = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome")),
)


def chromium() -> str | None:
    return next(filter(None, map(shutil.which, _CHROMIUM)), None)
