"""macOS, imitated on Linux: the traits of `system/traits.py`, and stand-ins for Apple's programs.

Run as a script, this is couldfail with those traits.
"""

import json
import os
import shutil
import sys

# Takes the writable folders from the profile. Like Seatbelt, it shares the loopback and drops DYLD_*.
_SANDBOX_EXEC = r"""#!/bin/bash
binds=() rest=$2 rule='\(allow file-write\* \(subpath "([^"]*)"\)\)(.*)'
while [[ $rest =~ $rule ]]; do
    binds+=(--dev-bind-try "${BASH_REMATCH[1]}" "${BASH_REMATCH[1]}") rest=${BASH_REMATCH[2]}
done
unset "${!DYLD_@}"
exec bwrap --ro-bind / / "${binds[@]}" -- "${@:3}"
"""
_NETSTAT = r"""#!/bin/bash
while read -r _ address _ state _; do
    [ "$state" != 0A ] || echo "tcp4       0      0  127.0.0.1.$((16#${address#*:}))        *.*          LISTEN"
done < /proc/net/tcp
"""
_BASH = '#!/bin/bash\nunset "${!DYLD_@}"\nexec /bin/bash "$@"\n'


def traits(folder):
    """Write the stand-ins in a folder, and give the traits by name."""
    folder.mkdir()
    for name, text in (("sandbox-exec", _SANDBOX_EXEC), ("netstat", _NETSTAT), ("bash", _BASH)):
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    (folder / "lsof").symlink_to(shutil.which("lsof"))
    return {"HAS_PROCFS": False, "CAN_FORK": False, "SANDBOXES": ["Seatbelt"], "SYSTEM_PATH": str(folder)}


def couldfail(project):
    """The command line that starts couldfail as on a Mac. The project's `bash` becomes a protected program."""
    folder = project.root.parent / "apple"
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"
    return [sys.executable, "-P", __file__, json.dumps(traits(folder))]


if __name__ == "__main__":
    for name in ("O_PATH", "O_TMPFILE", "getxattr", "pidfd_open", "sched_getaffinity"):
        delattr(os, name)
    from couldfail.__main__ import main
    from couldfail.system import traits as real

    for name, value in json.loads(sys.argv.pop(1)).items():
        assert hasattr(real, name)
        setattr(real, name, value)
    main()
