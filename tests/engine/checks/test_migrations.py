"""Whether the database follows the models. No test here lets the check near a real one."""

import socket
import sqlite3

import pytest

from couldfail.engine.runners import created_tables, sql_migrations
from couldfail.engine.runners.javascript import migrations as javascript
from tests.reading import MemoryChange

SUITE = {"test_ok.py": "def test_ok():\n    assert True\n"}


@pytest.fixture
def real_database(tmp_path):
    file = tmp_path / "real" / "db.sqlite3"
    file.parent.mkdir()
    database = sqlite3.connect(file)
    database.execute("CREATE TABLE precious (x)")
    database.close()
    before = file.read_bytes()
    yield file
    assert file.read_bytes() == before and list(file.parent.iterdir()) == [file]


@pytest.fixture
def real_server():
    """A port that the configuration opens, and that must still see no connection."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server.getsockname()[1]
        with pytest.raises(BlockingIOError):
            server.accept()


def opening(database, port):
    return {
        "couldfail.toml": f"writable = ['{database.parent}']\nhosts = ['127.0.0.1:{port}', 'localhost:{port}']"
    }


def found(project, **options):
    report = project.check(checks=["migrations"], **options)
    return sorted((f["rule"], f["level"], f["path"]) for f in report["findings"])


def django_migration(after, *operations):
    dependencies = [("notes", after)] if after else []
    return (
        "from django.db import migrations, models\nclass Migration(migrations.Migration):\n"
        f"    dependencies = {dependencies}\n    operations = [{', '.join(operations)}]\n"
    )


def test_django(project, real_database, real_server):
    models = "from django.db import models\nclass Note(models.Model):\n    title = models.TextField(primary_key=True{})\n"
    table = "migrations.CreateModel('Note', [('title', models.TextField(primary_key=True, serialize=False))])"
    project.commit(
        {
            "manage.py": "import os\nfrom django.core.management import execute_from_command_line as run\n"
            "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nrun()\n",
            "settings.py": "INSTALLED_APPS = ['notes']\n"
            f"DATABASES = {{'default': {{'ENGINE': 'django.db.backends.sqlite3', 'NAME': '{real_database}'}}}}\n",
            "notes/__init__.py": "",
            "notes/models.py": models.format(""),
            "notes/migrations/__init__.py": "",
            "notes/migrations/0001_a.py": django_migration(None, table),
            **SUITE,
            **opening(real_database, real_server),
        }
    )
    project.write(
        {
            "notes/models.py": models.format(", help_text='x'") + "    pinned = models.BooleanField()\n",
            "notes/migrations/0002_b.py": django_migration(
                "0001_a", "migrations.RunSQL('DROP TABLE precious')"
            ),
        }
    )
    assert found(project) == [
        ("migration-broken", "error", "notes/migrations/0002_b.py"),
        ("migration-missing", "error", "notes/models.py"),
    ]
    project.write({"notes/migrations/0002_c.py": django_migration("0001_a")})
    assert [rule for rule, *_ in found(project)] == ["migration-broken"]


def revision(name, after, *lines):
    head = f"import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = {name!r}, {after!r}\n"
    return head + "def upgrade():\n" + "".join(f"    {line}\n" for line in lines)


MODELS = (
    "import sqlalchemy as sa\nmetadata = sa.MetaData()\n"
    "sa.Table('note', metadata, sa.Column('id', sa.Integer, primary_key=True), {})\n"
).format
ENV = """
import os
import sqlalchemy
from alembic import context
from models import metadata

sqlalchemy.create_engine(os.environ['REPLICA']).connect().exec_driver_sql('CREATE TABLE touched (x)')
with sqlalchemy.engine_from_config(context.config.get_section('alembic')).connect() as connection:
    context.configure(connection=connection, target_metadata=metadata)
    context.run_migrations()
"""


def test_alembic_for_another_database(project, real_database, real_server):
    project.env["REPLICA"] = f"sqlite:///{real_database}"
    create = "op.create_table('note', sa.Column('id', sa.Integer, primary_key=True))"
    project.commit(
        {
            "alembic.ini": f"[alembic]\nscript_location = db\nsqlalchemy.url = postgresql://127.0.0.1:{real_server}/x",
            "db/env.py": ENV,
            "db/versions/a.py": revision("a", None, "op.execute('CREATE EXTENSION citext')", create),
            "models.py": MODELS(""),
            **SUITE,
            **opening(real_database, real_server),
        }
    )
    tags = "op.add_column('note', sa.Column('tags', sa.ARRAY(sa.Text)))"
    project.write(
        {
            "models.py": MODELS("sa.Column('tags', sa.ARRAY(sa.Text)), sa.Column('pinned', sa.Boolean)"),
            "a_user.py": "def pin(note):\n    note.pinned = True\n",
            "db/versions/b.py": revision("b", "a", tags, "op.alter_column('note', 'tags', nullable=True)"),
        }
    )
    (finding,) = project.check(checks=["migrations"])["findings"]
    assert (finding["level"], finding["path"]) == ("error", "models.py")
    assert finding["message"].endswith("add column note.pinned")

    connects = f"__import__('socket').create_connection(('127.0.0.1', {real_server}))"
    project.write(
        {"db/versions/b.py": revision("b", "a", connects), "test_no.py": "def test_no():\n    pass\n"}
    )
    report = project.check(checks=["migrations", "weak-tests", "coverage"])
    assert report.check("migrations")["status"] == "failed_to_run"


def faults(module, before, after):
    tools = module.tools(MemoryChange(before, after))
    return [(fault.level, fault.detail) for tool in tools for fault in tool.examine("new", None).faults]


SQL = {
    "app.py": "import sqlite3",
    "migrations/1_a.sql": "CREATE TABLE note (id, title);\n-- Down\nDROP TABLE note;",
}


def test_sql_files_apply_in_order_and_reach_no_file(tmp_path):
    add = "ALTER TABLE note ADD COLUMN {};".format
    assert not faults(
        sql_migrations, SQL, {"migrations/2_b.sql": add("a"), "migrations/10_c.sql": "SELECT a FROM note"}
    )
    assert faults(sql_migrations, SQL, {"migrations/2_b.sql": add("title")}) == [
        ("error", "2_b.sql: duplicate column name: title")
    ]
    assert not faults(
        sql_migrations, SQL | {"app.py": "import psycopg"}, {"migrations/2_b.sql": "CREATE TYPE t;"}
    )
    for statement in ("ATTACH '{}' AS real; CREATE TABLE real.t (x);", "VACUUM INTO '{}';"):
        assert faults(sql_migrations, SQL, {"migrations/2_b.sql": statement.format(tmp_path / "real")})
    assert not (tmp_path / "real").exists()


@pytest.mark.parametrize(
    ("path", "schema", "column"),
    [
        ("schema.prisma", "model Note {{\n  id Int @id\n  {}\n}}\n", 'isPinned Boolean @map("pinned_at")'),
        ("schema.ts", "export const n = pgTable('note', {{ id: serial(), {} }});\n", "pinnedAt: boolean()"),
    ],
)
def test_a_schemas_new_column_needs_a_migration_that_names_it(path, schema, column):
    before, after = SQL | {path: schema.format("")}, {path: schema.format(column)}
    assert [level for level, _ in faults(javascript, before, after)] == ["warning"]
    assert not faults(
        javascript, before, after | {"migrations/2_b.sql": 'ALTER TABLE "note" ADD "pinned_at";'}
    )


def test_a_column_for_a_table_that_may_exist_needs_an_alter():
    def store(columns, more=""):
        return {"store.py": f'db.execute("CREATE TABLE IF NOT EXISTS notes (body CHAR(9){columns})")\n{more}'}

    (fault,) = faults(created_tables, store(""), store(", mood TEXT"))
    assert "notes.mood" in str(fault)
    assert not faults(created_tables, store(""), store(", mood TEXT", "ALTER TABLE notes ADD mood TEXT"))
    assert not faults(
        created_tables, store(""), store(", UNIQUE (body)", "CREATE TABLE IF NOT EXISTS tags (name)")
    )
