"""A mutant's diff is one that `git apply` accepts."""

import contextvars
import json

import pytest

from couldfail.core.redaction import values
from couldfail.engine.mutation.patches import patch
from couldfail.reports.json import render

PLAIN = b"a\nb\nc\nd\nOLD\ne\nf\ng\nh\n"
CRLF = PLAIN.replace(b"\n", b"\r\n")


def apply(project, diff, folder="."):
    file = project.root.with_name("mutant.diff")
    file.write_bytes(json.loads(render(diff)).encode())
    project.git("-C", folder, "apply", str(file))


@pytest.mark.parametrize(
    ("path", "old", "autocrlf"),
    [
        ("a.py", b"OLD", "false"),
        ("a.py", b"OLD\nb\n", "false"),
        ("a.py", b"a\nOLD\nb", "false"),
        ("a.py", b"a\rOLD\rb\r", "false"),
        ("a.py", b"\xef\xbb\xbfOLD\n\x0c\n-- x\n", "false"),
        ("a.py", CRLF, "false"),
        ("a.py", CRLF, "true"),
        ("a.py", PLAIN.replace(b"OLD", b"\xe9 OLD"), "false"),
        ("a.py", CRLF.replace(b"e", b"\xe9"), "false"),
        ("a.py", CRLF.replace(b"d", b"\xe9").replace(b"f", b"\xe9"), "true"),
        ('my pkg/naïve "1".py', PLAIN, "false"),
        ("my pkg/naïve.py", b"\xe9 OLD\n", "false"),
    ],
)
def test_patch_makes_exactly_the_edit(project, path, old, autocrlf):
    project.commit().git("config", "core.autocrlf", autocrlf)
    project.commit({path: old})
    new = old.replace(b"OLD", b"NEW")
    apply(project, patch(path, old, new))
    assert (project.root / path).read_bytes() == new


def test_patch_applies_from_the_files_own_folder(project):
    project.commit({"pkg/a.py": PLAIN})
    apply(project, patch("pkg/a.py", PLAIN, PLAIN.replace(b"OLD\n", b"")), "pkg")
    assert b"OLD" not in (project.root / "pkg/a.py").read_bytes()


def test_a_patch_hides_a_secret_that_an_earlier_check_did_not_know():
    secret = "q7Lm2Zx9Vb4Rt8Kw"
    old = f"a = '{secret}' + OLD\n".encode()

    def patch_knowing(variables):
        values.of_this_check.set(secrets := values.Secrets())
        secrets.add(variables)
        return patch("a.py", old, old.replace(b"OLD", b"NEW"))

    assert secret in contextvars.copy_context().run(patch_knowing, [])
    assert secret not in contextvars.copy_context().run(patch_knowing, [("API_TOKEN", secret)])
