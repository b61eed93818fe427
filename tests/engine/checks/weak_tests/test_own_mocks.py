"""Tests that check only their own mocks and values."""

import textwrap

import pytest

from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.weak_tests import test_cannot_fail as rule
from tests.change.test_exclusions import imagine
from tests.engine.checks.shop import start

PYTHON = "import json, shop\nfrom unittest import mock\n\n"
SCRIPT = "import * as shop from './shop';\n"


def is_suspected(body):
    if "expect(" in body or "assert." in body:
        files = {"a.test.ts": f"{SCRIPT}test('a', () => {{\n{body}\n}});\n"}
    else:
        head = "" if "def test" in body else "def test_a():\n"
        files = {"test_a.py": PYTHON + head + textwrap.indent(body, "    " * bool(head)) + "\n"}
    change = imagine({}, files)
    return any(rule.find(CheckContext(change, change.config, None)))


@pytest.mark.parametrize(
    "body",
    [
        "send = mock.Mock()\nsend('a')\nsend.assert_called_once_with('a')",
        "with mock.patch('shop.fee') as fake:\n    shop.fee(1)\nassert fake.call_count == 1",
        "@mock.patch.object(shop, 'fee')\ndef test_a(fake):\n    shop.fee(1)\n    fake.assert_called()",
        "def test_a(mailer):\n    shop.Till(mailer)\n    mailer.send(1)\n    mailer.send.assert_called_with(1)",
        "order = {'total': 3}\norder['total'] += 1\nassert json.dumps(order) == '{\"total\": 4}'",
        "const send = vi.fn(); send('a'); expect(send).toHaveBeenCalledWith('a');",
        "const spy = jest.spyOn(shop, 'fee').mockReturnValue(1); shop.fee(2); expect(spy).toHaveBeenCalled();",
        "const send = mock.fn(); send(1); assert.equal(send.mock.callCount(), 1);",
        "const order = { total: 3 }; order.total += 1; expect(order.total).toBe(4);",
    ],
)
def test_a_test_of_its_own_things_is_suspected(body):
    assert is_suspected(body)


@pytest.mark.parametrize(
    "body",
    [
        "send = mock.Mock()\nshop.notify(send)\nsend.assert_called_once_with('a')",
        "send = mock.Mock()\nshop.each(lambda n: send(n))\nsend.assert_called()",
        "send = mock.Mock()\ndef relay(n):\n    send(n)\nshop.each(relay)\nsend.assert_called()",
        "with mock.patch('shop.fee') as fake:\n    shop.total(1)\nfake.assert_called_once()",
        "counted = shop.Counted(len)\ncounted('a')\nassert counted.call_count == 1",
        "def test_a(client):\n    assert client.get('/').status == 200",
        "from shop import fee\nassert fee(2) == 1",
        "assert json.load(open('shop.json')) == []",
        "class TestA(Base):\n    def test_a(self):\n        self.assertFee(2, 1)",
        "const send = vi.fn(); shop.notify(send); expect(send).toHaveBeenCalled();",
        "const send = vi.fn(); shop.open({ send(n) { send(n) } }).go(); expect(send).toBeCalled();",
        "const send = vi.fn(); shop.each((n) => send(n)); expect(send).toBeCalled();",
        "const sizes: Size[] = ['s', 'm']; expect(sizes).toHaveLength(2);",
        "const { fee } = require('./shop'); expect(fee(2)).toBe(1);",
    ],
)
def test_a_test_that_reaches_the_project_is_not_suspected(body):
    assert not is_suspected(body)


def test_a_run_confirms_the_suspicion(project):
    test = "def test_a():\n    with mock.patch('shop.fee') as fake:\n        shop.fee(1)\n    fake.assert_called()\n"
    finding = (
        start(project)
        .write({"tests/test_new.py": PYTHON + test})
        .check(checks=["weak-tests"])
        .finding("test-cannot-fail")
    )
    assert (finding["level"], finding["witness"]) == ("warning", "with fee() emptied, it still passes")
