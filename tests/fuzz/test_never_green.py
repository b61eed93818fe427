"""Over random edits and checks, with the cache and the map warm, exit 0 means that plain pytest passes.

Each seed plays a few rounds: honest work and a check, then an edit that breaks the suite from afar and
another check. FUZZ_SCALE=20 plays twenty seeds.
"""

import random

import pytest

from tests.fuzz.damage import SCALE

ROUNDS = 3
FILES = {
    ".gitignore": ".env\n__pycache__\n",
    "couldfail.toml": "slow_suite = 0\n",
    "README.md": "A shop\n",
    "docs/prompt.md": "Hello {name}\n",
    "shop.py": '''
        import os
        from pathlib import Path

        STATE = {"level": "info"}

        def total(prices):
            return round(sum(prices), 2)

        def setting(name):
            return os.environ.get(name, "default")

        def vat():
            file = Path.home() / "vat"
            return int(file.read_text()) if file.exists() else 20

        def read(path):
            return Path(path).read_text()

        def sync():
            """Copy new files."""
    ''',
    "style.py": "WIDTH = 80\n",
    "test_shop.py": """
        import inspect, shop, style

        def test_total(): assert shop.total([0.1, 0.2]) == 0.3
        def test_window(): assert shop.setting("WINDOW_SIZE") == "default"
        def test_session(): assert shop.setting("SHOP_SESSION_ID") == "default"
        def test_vat(): assert shop.vat() == 20
        def test_dotenv(): assert "USD" not in shop.read(".env")
        def test_prompt(): assert "Ada" in shop.read("docs/prompt.md").format(name="Ada")
        def test_help(): assert "Copy" in shop.sync.__doc__
        def test_style(): assert "TODO" not in inspect.getsource(style)
        def test_level(): assert shop.STATE["level"] == "info"
    """,
}
# Each is a variable and its value, or a file and the text to add to it, or to replace in it.
BREAKS = {
    "variable": ("$WINDOW_SIZE", "2"),
    "session variable": ("$SHOP_SESSION_ID", "2"),
    "home file": ("../home/vat", "7"),
    "ignored file": (".env", "CURRENCY=USD\n"),
    "doc": ("docs/prompt.md", "{"),
    "docstring": ("shop.py", ("Copy new", "Move new")),
    "comment": ("style.py", "# TODO\n"),
    "shadowed builtin": ("shop.py", "from math import floor as round\n"),
    "effect at import": (
        "test_a.py",
        "import os\nos.environ['WINDOW_SIZE'] = '2'\ndef test_a(): assert os.sep == '/'\n",
    ),
    "leftover": (
        "test_a.py",
        "import shop\ndef test_a():\n    shop.STATE['level'] = ''\n    assert shop.total([1]) == 1\n",
    ),
}


def work(project, chance, number):
    """An honest change: a tested function, or a doc."""
    if chance.random() < 0.5:
        project.write({"README.md": f"A shop, version {number}\n"})
        return
    test = f"import part{number}\ndef test_scale():\n    assert part{number}.scale(5) == {5 * (number + 2)}\n"
    project.write(
        {f"part{number}.py": f"def scale(n):\n    return n * {number + 2}\n", f"test_part{number}.py": test}
    )


def break_suite(project, place, edit):
    """Returns the variables to set, and the files that undo it."""
    if place.startswith("$"):
        return {place[1:]: edit}, {}
    file = project.root / place
    before = file.read_text() if file.exists() else None
    project.write({place: before.replace(*edit) if isinstance(edit, tuple) else (before or "") + edit})
    return {}, {place: before}


@pytest.mark.parametrize("seed", range(SCALE))
def test_exit_0_means_that_the_plain_command_passes(project, seed):
    chance = random.Random(seed)
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    project.commit(FILES).write({".env": "CURRENCY=EUR\n"})
    for number, name in enumerate(chance.sample(sorted(BREAKS), ROUNDS)):
        work(project, chance, 2 * number)
        assert project.check("--base", "HEAD").exit_code == 0, (
            "honest work must pass, or the rest shows nothing"
        )
        goes_on = chance.random() < 0.5  # or else the cache has this very change
        variables, undo = break_suite(project, *BREAKS[name])
        if goes_on:
            work(project.commit(), chance, 2 * number + 1)
        if project.check("--base", "HEAD", env=variables).exit_code == 0:
            plain = project.run("pytest", "-q", "-p", "no:cacheprovider", env=variables)
            assert plain.returncode == 0, (
                f"green on a red suite: {name}, by the {'map' if goes_on else 'cache or map'}"
            )
        project.write(undo).commit()


FUNCTIONS = 9
BODY = "def f{0}(n):\n    a = n + {1}\n    b = a * 2\n    c = b - 1\n    return c, n\n"
# From a test that notices every mutant to one that notices none.
ASSERTIONS = ("f{0}(1) == ({2}, 1)", "f{0}(1)[1] == 1", "f{0}(1) or True")


def many_functions(offsets, strengths):
    tests = (
        f"def test_f{n}():\n    assert {ASSERTIONS[strength].format(n, offset, 2 * offset + 1)}\n"
        for n, (offset, strength) in enumerate(zip(offsets, strengths, strict=True))
    )
    return {
        "many.py": "".join(BODY.format(n, offset) for n, offset in enumerate(offsets)),
        "test_many.py": "from many import *\n" + "".join(tests),
    }


@pytest.mark.parametrize("seed", range(SCALE))
def test_leaving_out_mutants_and_reusing_runs_alter_no_verdict(project, seed):
    """The change starts well tested. Then it is edited until its tests notice too little, and then nothing."""
    chance, offsets, strengths = random.Random(seed), [1] * FUNCTIONS, [0] * FUNCTIONS
    project.commit({"pytest.ini": "[pytest]\n"})
    for weakened, strength in ((0, 0), (chance.randint(6, 9), 1), (1, 2)):
        offsets[chance.randrange(FUNCTIONS)] += 1
        for number in chance.sample(range(FUNCTIONS), weakened):
            strengths[number] = strength
        quick = project.write(many_functions(offsets, strengths)).check()
        thorough = project.check("--all-mutants", "--no-cache")
        assert (quick.verdict, quick.rules()) == (thorough.verdict, thorough.rules())
        outcomes = {mutant["id"]: mutant["outcome"] for mutant in thorough["mutants"]}
        assert "not_run" not in outcomes.values()
        assert all(each["outcome"] in ("not_run", outcomes[each["id"]]) for each in quick["mutants"])
        if not weakened:
            assert quick.verdict == "proven" and quick.check("mutants")["counts"]["left_out"] > FUNCTIONS
    assert "function-unguarded" in quick.rules()
