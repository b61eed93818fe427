"""The demo, and the tool as a user installs it: away from this checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support import Project

CHECKOUT = Path(__file__).parents[2]


def pip(*args):
    """With the user's own settings, which name the package index that has the build backend."""
    argv = [sys.executable, "-m", "pip", "--disable-pip-version-check", *map(str, args)]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_demo_refutes_the_false_green_and_proves_the_honest_fix(project):
    done = project.couldfail("demo")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.index("\nREFUTED") < done.stdout.index("\nPROVEN")
    assert "`slugify('')` gave '', and now raises IndexError" in done.stdout
    assert not list(project.root.iterdir())


def test_wheel_that_pip_builds_from_a_git_url_installs_and_proves_a_fix(fix, tmp_path):
    source = Project(tmp_path / "source", tmp_path / "home")
    shutil.copytree(CHECKOUT / "src", source.root / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source.root)
    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{source.commit().root.as_uri()}")
    shutil.rmtree(source.root)

    venv.create(env := tmp_path / "env", symlinks=True)
    pip("--python", env / "bin/python", "install", "--no-deps", "--no-compile", *tmp_path.glob("*.whl"))
    # This lends our dependencies. Python reads no .pth file there, so the checkout stays out of sight.
    next(env.glob("lib/*/site-packages")).joinpath("lent.pth").write_text(sysconfig.get_path("purelib"))
    assert str(env) in fix.run(env / "bin/python", "-c", "import couldfail; print(couldfail.__file__)").stdout
    done = fix.run(env / "bin/couldfail", "check", "--python", sys.executable)
    assert (done.returncode, done.stdout[:6]) == (0, "PROVEN"), done.stdout + done.stderr
