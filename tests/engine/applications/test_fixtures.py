"""Fixtures that name their database themselves."""

import pytest

from tests.engine.applications.conftest import free_port
from tests.support import require_program

STORE = """
    def add(connection, name):
        return name
"""
CHANGED = """
    from sqlalchemy import text

    def add(connection, name):
        name = name.upper()
        connection.execute(text("INSERT INTO names VALUES (:name)"), {"name": name})
        connection.commit()
        return name
"""
TEST = """
    from sqlalchemy import text
    from store import add

    def test_add(connection):
        assert add(connection, "a") == "A"
        assert connection.execute(text("SELECT * FROM names")).all() == [("A",)]
"""
# It cleans up after nobody, and so passes only on a database that no earlier run has used.
IN_PLACE = """
    import os, pytest, sqlalchemy

    engine = sqlalchemy.create_engine(os.environ["URL"] + "/app_test")
    with engine.begin() as early:
        assert early.exec_driver_sql("SELECT answer FROM precious").scalar() == 42
        early.exec_driver_sql("CREATE TABLE names (name text)")

    @pytest.fixture
    def connection():
        with engine.connect() as connection:
            yield connection
"""
FROM_NOTHING = """
    import os, pytest, sqlalchemy

    @pytest.fixture
    def connection():
        with sqlalchemy.create_engine(os.environ["URL"] + "/postgres", isolation_level="AUTOCOMMIT").connect() as admin:
            admin.exec_driver_sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'app_test'")
            admin.exec_driver_sql("DROP DATABASE IF EXISTS app_test")
            assert not admin.exec_driver_sql("SELECT 1 FROM pg_database WHERE datname = 'app_test'").all()
            admin.exec_driver_sql('CREATE DATABASE "app_test"')
        with sqlalchemy.create_engine(os.environ["URL"] + "/app_test").connect() as connection:
            connection.exec_driver_sql("CREATE TABLE names (name text)")
            yield connection
"""


@pytest.mark.parametrize(
    ("driver", "fixture"), [("psycopg", IN_PLACE), ("psycopg2", FROM_NOTHING)], ids=["in place", "anew"]
)
def test_sqlalchemy_fixtures_get_a_clone_even_of_a_database_in_use(project, postgres, driver, fixture):
    require_program("pg_dump")
    postgres.create("app_test")
    project.env["URL"] = f"postgresql+{driver}://app@127.0.0.1:{postgres.port}"
    project.commit({"store.py": STORE, "conftest.py": fixture}).write(
        {"store.py": CHANGED, "test_store.py": TEST}
    )
    with postgres.connect("app_test") as users_own:
        report = project.check("--jobs", "2")
        assert users_own.execute("SELECT 1").fetchone() == (1,)
    assert (report.verdict, report.rules("note") & {"ran-serially", "not-measured"}) == ("proven", set())
    assert report.check("mutants")["counts"]["killed"] >= 3
    assert (postgres.databases(), postgres.contents("app_test")) == ({"app_test"}, {"precious": [(42,)]})


def test_what_a_script_prepares_with_asyncpg_reaches_later_runs(project, postgres):
    postgres.create("app_test")
    project.env["URL"] = f"postgresql://app@127.0.0.1:{postgres.port}/app_test"
    project.commit(
        {
            "db.py": """
            import asyncio, os, asyncpg

            def ask(query):
                async def go():
                    connection = await asyncpg.connect(os.environ["URL"])
                    return await connection.fetchval(query)
                return asyncio.run(go())
        """,
            "prepare.py": "import db\ndb.ask('CREATE TABLE names (n int)')",
        }
    ).write(
        {
            "store.py": "import db\n\ndef add():\n    return db.ask('INSERT INTO names VALUES (1) RETURNING n') + 1\n",
            "test_store.py": "from store import add\n\ndef test_add():\n    assert add() == 2\n",
        }
    )
    report = project.check("--test-command", "python prepare.py && python -m pytest")
    assert (report.verdict, {mutant["outcome"] for mutant in report["mutants"]}) == ("proven", {"killed"})
    assert (postgres.databases(), postgres.contents("app_test")) == ({"app_test"}, {"precious": [(42,)]})


COUNTER = """
    import os

    def take():
        path = os.environ["STORE"]
        left = int(open(path).read())
        open(path, "w").write(str(left - 1))
        print(len(path) + 1)
        size = len(path) + 1
        return left

    def give():
        path = os.environ["STORE"]
        left = int(open(path).read())
        open(path, "w").write(str(left + 1))
"""
COUNTER_TEST = """
    from counter import give, take

    def test_take():
        first = take()
        give()
        assert (first, take()) == (5, 5)
        give()
"""


def test_state_left_by_a_mutant_is_reset_and_kills_no_other(project, tmp_path):
    stores = tmp_path / "stores"
    stores.mkdir()
    settings = f"""
        setup = 'echo 5 > $STORE'
        teardown = 'rm $STORE'
        env.STORE = "{stores}/{{worker}}"
    """
    project.commit({"couldfail.toml": settings}).write(
        {"counter.py": COUNTER, "test_counter.py": COUNTER_TEST}
    )
    report = project.check("--jobs", "2")
    outcomes = {m["line"]: m["outcome"] for m in report["mutants"] if m["operator"] != "empty"}
    assert (outcomes[6], outcomes[8], outcomes[9], outcomes[14]) == ("killed", "survived", "killed", "killed")
    assert ("ran-serially" in report.rules("note"), list(stores.iterdir())) == (False, [])


def test_a_shared_file_makes_the_run_serial(project, tmp_path):
    project.env["LOG"] = str(tmp_path / "log")
    project.commit().write(
        {
            "note.py": "import os\n\ndef note():\n    return open(os.environ['LOG'], 'a').write('x') + 1\n",
            "test_note.py": "from note import note\n\ndef test_note():\n    assert note() == 2\n",
        }
    )
    report = project.check()
    assert (report.verdict, str(tmp_path / "log") in report.finding("ran-serially")["message"]) == (
        "proven",
        True,
    )


def test_a_failing_setup_is_not_measured(project):
    project.commit({"couldfail.toml": "setup = 'echo no redis; exit 4'"}).write(
        {"a.py": "A = 1", "test_a.py": "def test_a(): pass"}
    )
    report = project.check()
    assert (report.verdict, report.check("suite")["reason"]) == (
        "unproven",
        "the setup command exited 4: no redis",
    )


def test_a_server_that_setup_starts_is_open_and_its_output_is_not_kept(project):
    port = free_port()
    serve = f"yes | head -c 300M; python -m http.server -b 127.0.0.1 {port}"
    wait = f"until (: > /dev/tcp/127.0.0.1/{port}) 2> /dev/null; do sleep 0.1; done"
    project.commit({"couldfail.toml": f"setup = '{{ {serve}; }} & {wait}'"}).write(
        {
            "page.py": "import urllib.request\n\ndef status():\n"
            f"    return urllib.request.urlopen('http://127.0.0.1:{port}/?%s' % id(object())).status\n",
            "test_page.py": "import os, page\n\ndef test_up():\n    assert page.status() == 200\n"
            "    assert int(os.popen(f\"du -sm {os.environ['VIRTUAL_ENV']}/..\").read().split()[0]) < 100\n",
        }
    )
    assert project.check().verdict == "proven"


def test_a_client_program_and_a_driver_leave_the_server_as_it_was(project, postgres):
    require_program("psql")
    postgres.create("shop")
    project.env |= {
        "PGHOST": "127.0.0.1",
        "PGPORT": str(postgres.port),
        "PGUSER": "app",
        "PGDATABASE": "shop",
    }
    project.commit().write(
        {
            "shop.py": """
                import subprocess, psycopg

                def purge(rows, roles):
                    if rows:
                        subprocess.run(["psql", "-Xc", "DELETE FROM precious"])
                    if roles:
                        psycopg.connect(autocommit=True).execute("CREATE ROLE stray")
                    return psycopg.connect().execute("SELECT answer FROM precious").fetchone()
            """,
            "test_shop.py": "import shop\n\ndef test_dry():\n    assert shop.purge(0, 0) == (42,)\n",
        }
    )
    blocked = {mutant["blocked"] for mutant in project.check()["mutants"]}
    assert blocked == {None, f"connect localhost:{postgres.port}", "send CREATE ROLE"}
    assert postgres.contents("shop") == {"precious": [(42,)]}
