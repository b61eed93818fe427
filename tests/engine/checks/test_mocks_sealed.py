"""The real function behind a mock may send mail or take a payment, so the run that calls it reaches nothing."""

import socket

import pytest

from couldfail.system import process, sandbox
from couldfail.system.sandbox.rules import Confinement
from tests.engine.checks.faulty import marked, node_project, warned
from tests.support import require, require_linux

# The finding shows that the real functions ran. A program that started would add a finding, or take it away.
PYTHON = {
    "bank.py": """
        import contextlib, socket, subprocess

        def charge():
            socket.create_connection(("127.0.0.1", PORT)).close()

        def notify():
            return subprocess.run(["true"])

        def price():
            with contextlib.suppress(OSError):
                open("OUTSIDE/log", "w").close()
            return 1
    """,
    "shop.py": """
        import bank

        def pay():
            return bank.charge()

        def tell():
            return bank.notify()(2)

        def show():
            return bank.price()(2)  # FAULT
    """,
    "test_shop.py": """
        from unittest.mock import patch
        import pytest, shop

        @pytest.mark.parametrize("name", ["pay", "tell", "show"])
        def test_shop(name):
            with patch("bank.charge"), patch("bank.notify"), patch("bank.price"):
                getattr(shop, name)()
    """,
}
NODE = {
    "bank.js": """
        exports.charge = async () => {
          await new Promise((done) => {
            const line = require("net").connect(PORT, "127.0.0.1", () => line.end(done)).on("error", done);
          });
          try { require("fs").writeFileSync("OUTSIDE/log", ""); } catch {}
          try { require("child_process").execFileSync("true"); } catch { return {}; }
          return { confirm() {} };
        };
    """,
    "shop.js": """
        const bank = require("./bank.js");
        exports.pay = async () => {
          (await bank.charge()).confirm(); // FAULT
        };
    """,
    "shop.test.js": """
        const { test } = require("node:test");
        const bank = require("./bank.js");
        test("pay", async (t) => {
          t.mock.method(bank, "charge", async () => ({ confirm() {} }));
          await require("./shop.js").pay();
        });
    """,
}


@pytest.mark.parametrize(
    ("files", "source"), [(PYTHON, "shop.py"), (NODE, "shop.js")], ids=["python", "node"]
)
def test_a_run_without_mocks_reaches_no_service_file_or_program_that_others_may(
    project, tmp_path, files, source
):
    (outside := tmp_path / "outside").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as service:
        port = str(service.getsockname()[1])
        settings = {
            "couldfail.toml": f'hosts = ["localhost:{port}", "127.0.0.1:{port}"]\nwritable = ["{outside}"]\n'
        }
        node_project(project, "node --test", settings) if files is NODE else project.commit(settings)
        project.write(
            {
                name: text.replace("PORT", port).replace("OUTSIDE", str(outside))
                for name, text in files.items()
            }
        )
        assert warned(project.check(checks=["mocks"])) == marked(project, source)
        service.setblocking(False)
        with pytest.raises(BlockingIOError):
            service.accept()
    assert not list(outside.iterdir())


def test_mocks_stay_in_place_where_confinement_is_off(project, tmp_path):
    files = {name: text.replace("OUTSIDE", str(tmp_path)) for name, text in PYTHON.items()}
    files["shop.py"] += "\n        def untested():\n            return 1\n"
    project.commit({"couldfail.toml": "confine = false\n"}).write(files)
    report = project.check(checks=["mocks", "coverage"])
    assert report.check("mocks")["reason"] == "mocks are undone only in a sandbox"
    assert not (tmp_path / "log").exists()


def test_a_sealed_run_cannot_even_make_a_temporary_file(tmp_path):
    require_linux("Landlock")
    require(sandbox.available() == sandbox.LANDLOCK, "Landlock")
    script = ["/bin/sh", "-c", "mktemp -p /tmp"]
    statuses = [
        process.run(
            script, timeout=30, sandbox=sandbox.create(Confinement(is_sealed=is_sealed), tmp_path)
        ).status
        for is_sealed in (False, True)
    ]
    assert statuses == [0, 1]
