import pytest

from couldfail.engine.experiments.ways_in import untaken
from tests.reading import MemoryChange

BEFORE = "def main(args):\n    return table(args)\n"
HELPER = "def as_json(rows):\n    return dumps(rows)\n"


def main(branch, taken, parameters="args", first="pass"):
    return (
        f"def main({parameters}):\n    {first}\n    if {branch}:\n        {taken}\n    return table(args)\n"
    )


def ways(after, unrun):
    change = MemoryChange({"cli.py": BEFORE}, {"cli.py": after})
    has_run = {statement: statement.code != unrun for statement in change.edits["cli.py"].statements}
    assert not all(has_run.values())
    return [way.leads_to for way in untaken(change, has_run)]


@pytest.mark.parametrize(
    ("branch", "taken", "more", "expected"),
    [
        ("args.dry_run", "return 0", {"first": "add('--dry-run')"}, ["the new option `--dry-run`"]),
        ("upper", "args = args.upper()", {"parameters": "args, upper=False"}, ["the new option `upper`"]),
        ("args.kind == 'json'", "return as_json(args)", {}, ["the new as_json()"]),
        ("args.kind == 'json'", "return as_json(args)", {"first": "as_json([])"}, []),
        ("width is None", "width = 80", {"parameters": "args, width=None"}, []),
        ("strict", "raise ValueError(args)", {"parameters": "args, strict=False"}, []),
        ("len(args) > 99", "args = args[:99]", {}, []),
    ],
)
def test_only_the_way_into_something_new_counts(branch, taken, more, expected):
    assert ways(HELPER + main(branch, taken, **more), taken) == expected
