import textwrap

import pytest

from tests.engine.checks.faulty import marked, node_project, warned

REAL = {
    "mail.py": """
        from dataclasses import dataclass

        @dataclass
        class Receipt:
            id: int

        def send(to, title):
            return Receipt(1)

        def quote(weight):
            return {"cents": weight}

        def find(key):
            return {}.get(key)

        class Mailer:
            def __init__(self, host="here"):
                self.hook = print
            def deliver(self, to, *, urgent=False):
                return 1
            @staticmethod
            def check(address):
                return True
            def close(self):
                pass
    """,
    "bank.py": "class Gateway:\n    def charge(self, cents): pass\n",
    "weather.py": """
        import os
        from urllib.request import urlopen

        def get(path):
            return urlopen(os.environ["WEATHER_URL"] + path)
    """,
}
ORDERS = """
    from zipfile import ZipFile
    import mail, weather
    from mail import Mailer, send

    def wrong_keyword():
        return send("a", subject="b")  # FAULT

    def made_up_method():
        with ZipFile("a.zip") as archive:
            archive.write("a", arcname="b")
            archive.add("a")  # FAULT

    def too_few():
        return mail.send("a")  # FAULT

    def wrong_result():
        receipt = send("a", "b")
        return receipt["id"]  # FAULT

    def wrong_key():
        return mail.quote(2)["price"]  # FAULT

    def annotated(mailer: "Mailer | None"):
        mailer.deliver("a", urgent=True)
        mailer.hook("a")
        if hasattr(mailer, "flush"):
            mailer.flush()
        mailer.deliver("a", True)  # FAULT

    def by_its_name(mailer):
        return mailer.post("a")  # FAULT

    class Desk:
        def __init__(self, mailer=None):
            self.mailer = mailer or Mailer()
        def run(self):
            return self.mailer.dispatch("a")  # FAULT

    def patched_methods():
        mailer = Mailer()
        mailer.check("a")
        mailer.deliver("a")
        mailer.invented()  # FAULT

    def never_loaded(gateway):
        return gateway.charge(5, currency="EUR")  # FAULT

    def hidden_method(mailer):
        return mailer.deliver()  # FAULT

    def given_instance():
        archive = ZipFile("a.zip")
        return archive.put("a")  # FAULT

    def created():
        return mail.send_all()  # FAULT

    def rebound(mailer: Mailer):
        mailer = mailer.hook("a")
        return mailer.anything()

    def made_up_input():
        return mail.find("nobody").name

    def forecast():
        return weather.get("/oslo")["celsius"]
"""
TESTS = """
    from unittest.mock import MagicMock, patch
    import mail, orders

    class FakeMailer:
        def post(self, to): pass
        def close(self): pass

    class FakeGateway:
        def charge(self, cents, currency): pass

    def test_other_ways():
        orders.never_loaded(FakeGateway())
        orders.rebound(MagicMock())
        mailer = mail.Mailer()
        mailer.deliver = MagicMock()
        orders.hidden_method(mailer)
        with patch("orders.ZipFile", return_value=MagicMock()), patch("mail.send_all", create=True):
            orders.given_instance()
            orders.created()

    @patch("orders.send")
    def test_keyword(send):
        orders.wrong_keyword()

    def test_archive():
        with patch.object(orders, "ZipFile"):
            orders.made_up_method()

    def test_lambda(monkeypatch):
        monkeypatch.setattr(mail, "send", lambda to: 1)
        orders.too_few()

    def test_result():
        with patch("orders.send", return_value={"id": 1}):
            orders.wrong_result()

    def test_key():
        with patch("mail.quote", return_value={"price": 1}):
            orders.wrong_key()

    def test_arguments():
        orders.annotated(MagicMock())
        orders.by_its_name(FakeMailer())
        orders.Desk(MagicMock()).run()

    def test_methods():
        with patch.multiple(mail.Mailer, check=MagicMock(), deliver=MagicMock(), invented=MagicMock(), create=True):
            orders.patched_methods()

    def test_input():
        with patch("mail.find"):
            orders.made_up_input()

    def test_forecast():
        with patch("weather.get", return_value={"celsius": 4}):
            assert orders.forecast() == 4
"""


def test_python_code_that_fits_only_its_mocks_is_a_warning_and_a_mocked_service_is_named(project):
    project.commit(REAL).write({"orders.py": ORDERS, "test_orders.py": TESTS})
    report = project.check(checks=["mocks"])
    assert warned(report) == marked(project, "orders.py")
    assert report.finding("service-mocked")["subject"] == "forecast()"


SCRIPTS = {
    "mail.js": """
        exports.send = (to) => ({ id: to });
        exports.list = () => ({ rows: [] });
        exports.find = (key) => new Map().get(key);
        exports.Mailer = class { deliver() {} };
    """,
    "weather.js": "exports.get = async (path) => (await fetch(process.env.WEATHER_URL + path)).json();\n",
}
SCRIPT = """
    function madeUpExport() {
      return mail.sendMail("a"); // FAULT
    }
    function madeUpMethod() {
      const mailer = new mail.Mailer();
      return mailer.dispatch("a"); // FAULT
    }
    function wrongResult() {
      const rows = mail.list();
      return rows.map(String); // FAULT
    }
    function wrongField() {
      return mail.send("a").data.id; // FAULT
    }
    function madeUpInput() {
      mail.find("a", "b"); // FAULT
      return mail.find("nobody").name;
    }
    async function forecast() {
      return (await weather.get("/oslo")).current.celsius;
    }
"""
NAMES = "{ madeUpExport, madeUpMethod, wrongResult, wrongField, madeUpInput, forecast };\n"
SCRIPT_TESTS = """
    RUNNER.mock("./mail.js", () => ({
      sendMail: RUNNER.fn(),
      Mailer: class { dispatch() {} },
      list: () => [],
      send: RUNNER.fn(),
      find: () => ({ name: "a" }),
    }));
    RUNNER.mock("./weather.js");
    test("export", () => { orders.madeUpExport(); });
    test("method", () => { orders.madeUpMethod(); });
    test("result", () => { orders.wrongResult(); });
    test("field", () => { mail.send.mockReturnValue({ data: { id: 1 } }); orders.wrongField(); });
    test("input", () => { orders.madeUpInput(); });
    test("service", async () => {
      weather.get.mockResolvedValueOnce({ current: { celsius: 4 } });
      expect(await orders.forecast()).toBe(4);
    });
"""


def loads(runner, *modules):
    form = 'import * as {0} from "./{0}.js";\n' if runner == "vi" else 'const {0} = require("./{0}.js");\n'
    return "".join(map(form.format, modules))


@pytest.mark.parametrize(("runner", "command"), [("vi", "vitest run --globals"), ("jest", "jest")])
def test_javascript_that_fits_only_its_mocks_is_a_warning_and_a_mocked_service_is_named(
    project, runner, command
):
    is_esm = runner == "vi"
    real = {
        name: text.replace("exports.", "export const ") if is_esm else text for name, text in SCRIPTS.items()
    }
    source = loads(runner, "mail", "weather") + textwrap.dedent(SCRIPT)
    tests = loads(runner, "mail", "weather", "orders") + textwrap.dedent(SCRIPT_TESTS).replace(
        "RUNNER", runner
    )
    node_project(project, command, real).write(
        {
            "orders.js": source + ("export " if is_esm else "module.exports = ") + NAMES,
            "orders.test.js": tests,
        }
    )
    report = project.check(checks=["mocks"])
    assert warned(report) == marked(project, "orders.js")
    assert report.finding("service-mocked")["subject"] == "forecast()"


def test_awaiting_what_is_async_only_in_its_mock_is_a_warning(project):
    real = "def read():\n    return dict(open('state'))\ndef relay(client):\n    return client.get()\n"
    code = "import link\nasync def refresh():\n    await link.relay(1)\n    await link.read()  # FAULT\n"
    test = """
        import asyncio, panel
        from unittest.mock import AsyncMock, patch
        def test_it():
            with patch("link.read", AsyncMock()), patch("link.relay", AsyncMock()):
                asyncio.run(panel.refresh())
    """
    project.commit({"link.py": real}).write({"panel.py": code, "test_panel.py": test})
    assert warned(project.check(checks=["mocks"])) == marked(project, "panel.py")


def test_a_mock_is_held_to_the_class_that_its_name_and_its_method_point_at(project):
    real = "class Mailer:\n    def send(self, to): ...\nclass Client:\n    def get(self): ...\n"
    code = """
        def notify(mailer, client):
            client.post("/a", json=1)
            client.get("/a")
            mailer.send("a", urgent=True)  # FAULT
    """
    test = "from unittest.mock import Mock\nimport desk\ndef test_it():\n    desk.notify(Mock(), Mock())\n"
    project.commit({"mail.py": real}).write({"desk.py": code, "test_desk.py": test})
    assert warned(project.check(checks=["mocks"])) == marked(project, "desk.py")
