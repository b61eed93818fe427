import importlib.util

import pytest

from tests.support import require, require_program


@pytest.fixture
def chromium():
    require(importlib.util.find_spec("playwright"), "the browser extra")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


@pytest.fixture
def page(chromium):
    with chromium.new_context() as context:
        yield context.new_page()


@pytest.fixture
def expect(chromium):
    from playwright.sync_api import expect

    return expect
