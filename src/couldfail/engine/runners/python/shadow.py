"""A shadow of the project's environment: the same packages, with the probe started in every process.

It needs no environment variable, so it holds under `python -I`, a scrubbed environment, and a
Makefile that sets PYTHONPATH. Whatever a test command installs lands here and not in the user's.
"""

import os
import shlex
import shutil
from pathlib import Path

from couldfail import probe
from couldfail.engine.runners.python.interpreter import Interpreter

PROBE = "_couldfail_probe"

_START = (
    "import sys; sys.path.insert(0, {home!a}); import {probe}; sys.path.remove({home!a}); "
    "{probe}.start({order!a}, add_packages={add_packages})\n"
)
_CHAIN = """
def _run_the_one_we_hide():
    from importlib.machinery import PathFinder
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != {boot!a}])
    if spec and "_run_the_one_we_hide" not in spec.loader.get_source("sitecustomize"):
        exec(spec.loader.get_code("sitecustomize"), globals())
_run_the_one_we_hide()
"""


def copy_probe(home: Path) -> None:
    """Copy the probe with its `.pyc` files, so that a Python of the same version need not compile it again."""
    shutil.copytree(Path(probe.__file__).parent, home / PROBE)


def write_boot(boot: Path, home: Path, order: Path) -> None:
    """Write a folder that starts the probe in any other Python that has it on PYTHONPATH."""
    boot.mkdir()
    start = _START.format(home=str(home), probe=PROBE, order=str(order), add_packages=False)
    (boot / "sitecustomize.py").write_text(start + _CHAIN.format(boot=str(boot)))


def build(env: Path, real: Interpreter, home: Path, order: Path) -> None:
    packages = env / "lib" / real.library / "site-packages"
    packages.mkdir(parents=True)
    start = _START.format(home=str(home), probe=PROBE, order=str(order), add_packages=True)
    (packages / "couldfail.pth").write_text(start)
    version = ".".join(map(str, real.version))
    (env / "pyvenv.cfg").write_bytes(
        os.fsencode(f"home = {real.home}\ninclude-system-site-packages = false\nversion = {version}\n")
    )
    scripts = env / "bin"
    scripts.mkdir()
    for name in ("python", "python3", f"python3.{real.version[1]}"):
        (scripts / name).symlink_to(real.binary)

    prefix = Path(real.prefix)
    if (prefix / "pyvenv.cfg").exists():
        for script in (prefix / "bin").iterdir():
            if script.is_file() and not (scripts / script.name).exists():
                _mirror(script, scripts / script.name, prefix, env)
    for name in ("share", "etc", "include", "src"):  # pip checks editable dependencies out into src
        if (prefix / name).is_dir():
            (env / name).symlink_to(prefix / name)
    for module in ("pip", *real.modules):
        if not (scripts / module).exists():
            body = f"import runpy\nrunpy.run_module({module!r}, run_name='__main__', alter_sys=True)\n"
            _write_script(scripts / module, body.encode())


def _mirror(script: Path, copy: Path, prefix: Path, env: Path) -> None:
    with script.open("rb") as stream:
        start = stream.read(512)
    if start.startswith(b"#!") and os.fsencode(prefix / "bin" / "py") in start:
        _write_script(copy, script.read_bytes().partition(b"\n")[2])
    elif script.name.startswith("activate"):
        copy.write_bytes(script.read_bytes().replace(os.fsencode(prefix), os.fsencode(env)))
    else:
        copy.symlink_to(script)


def _write_script(script: Path, body: bytes) -> None:
    """Write a Python script whose header also reads as shell, since a `#!` line cannot hold a path with spaces."""
    python = shlex.quote(str(script.parent / "python"))
    script.write_bytes(os.fsencode(f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n") + body)
    script.chmod(0o755)
