"""Stands in for a build tool on PATH, so that a test run behind any script is selected and seen.

It runs as a script, without couldfail on its path. Its first argument is the file that holds its order. That
names an adapter: a script with the functions `is_test_run`, `test_arguments` and `as_printed`.
The output is copied to the order's `events`, which `test_arguments` may point elsewhere.
"""

import json
import os
import runpy
import subprocess
import sys
from functools import partial


def main() -> None:
    with open(sys.argv[1], "rb") as stream:
        order = json.load(stream)
    program, args, adapter = order["program"], sys.argv[2:], runpy.run_path(order["adapter"])
    if not adapter["is_test_run"](args) or os.environ.get("COULDFAIL_INSIDE"):
        os.execv(program, [program, *args])
    argv = [program, *adapter["test_arguments"](list(args), order)]
    env = os.environ | {"COULDFAIL_INSIDE": "1"}
    with (
        open(order["events"], "ab", buffering=0) as events,
        subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child,
    ):
        assert child.stdout
        events.write(b"couldfail-began " + os.fsencode(os.getcwd()) + b"\n")
        for line in iter(partial(child.stdout.readline, 1 << 24), b""):  # a line may never end
            events.write(line)
            sys.stdout.buffer.write(adapter["as_printed"](line, args))
            sys.stdout.flush()
        events.write(b"\ncouldfail-ended\n")
    sys.exit(child.returncode)


if __name__ == "__main__":
    main()
