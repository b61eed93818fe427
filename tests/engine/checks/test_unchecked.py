"""Only a file that a test could check comes with the advice to write one."""

from types import SimpleNamespace

import pytest

from couldfail.core.config import Config
from couldfail.engine.checks import unchecked
from tests.engine.checks.contexts import context_with
from tests.reading import MemoryChange

SET_UP = ["Dockerfile", "uv.lock", "web/package-lock.json", "scripts/entrypoint.sh", "deploy/app.yaml"]


@pytest.mark.parametrize(
    ("paths", "level", "advice"),
    [
        ([*SET_UP, "a.py", "badge.svg"], "note", ""),
        (SET_UP, "warning", "the tests cannot see this"),
        ([*SET_UP, "a.py", "query.sql"], "warning", "add a test"),
    ],
)
def test_set_up_files_are_a_warning_only_by_themselves(paths, level, advice):
    change = MemoryChange({}, dict.fromkeys(paths, "import os\n"))
    lab = SimpleNamespace(suite=SimpleNamespace(is_traced=True))
    context = context_with(change, Config(), lab, is_green=True, failing_on_base=frozenset(), mutants=())
    (finding,) = unchecked.check(context).findings
    assert finding.level == level and (finding.help or "").startswith(advice)
