import pytest

from couldfail.languages.python import calls

CLICK, FLASK = "import click\n@click.command()\n", "from flask import Flask\n"


@pytest.mark.parametrize(
    ("decorators", "parameters", "lacking"),
    [
        (CLICK + "@click.option('--tag')", "tags", "tag"),
        (CLICK + "@click.option('-n', '--dry-run/--wet')", "n", "dry_run"),
        (CLICK + "@click.argument('SRC')\n@click.pass_context", "ctx, source", "src"),
        (FLASK + "@app.get('/users/<int:user_id>')", "id", "user_id"),
        (CLICK + "@click.option('--tag', 'tags')", "tags", None),
        (CLICK + "@click.option('-v')", "*, v", None),
        (CLICK + "@click.option('--tag')", "**options", None),
        (CLICK + "@click.option('--tag', expose_value=False)", "", None),
        (CLICK + "@click.option('--tag')\n@with_tags", "tags", None),
        (CLICK + "@click.option(FLAG)", "", None),
        (FLASK + "@app.get('/users/<int:user_id>')\n@load_user", "user", None),
        ("@app.get('/users/<user_id>')", "", None),
    ],
)
def test_a_function_must_take_what_its_framework_passes(decorators, parameters, lacking):
    found = [fault for _, fault in calls.unaccepted(f"{decorators}\ndef f({parameters}): pass\n".encode())]
    assert found == ([f"f() is passed `{lacking}`, and has no such parameter"] if lacking else [])


@pytest.mark.parametrize(
    ("function", "is_plain"),
    [
        ("def f(self): return dict(self.rows)", True),
        ("def f(self): self.rows.clear()", True),
        ("def f(self) -> list[str] | None: return self.rows", True),
        ("def f(self): return self.client.get()", False),
        ("def f(self) -> Awaitable[str] | str: return 'a'", False),
        ("def f(self): raise NotImplementedError", False),
        ("def f(self): ...", False),
        ("async def f(self): return 1", False),
    ],
)
def test_a_function_without_async_may_still_give_something_to_await(function, is_plain):
    assert calls.is_never_awaitable(f"class A:\n    {function}\n".encode(), "A.f") is is_plain
