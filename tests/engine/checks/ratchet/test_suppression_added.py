from couldfail.core.model import Finding, Level
from couldfail.engine.checks.duplicates import Explained
from tests.engine.checks.ratchet.samples import STRICT, each_language, examine, fired


@each_language
def test_new_suppression_is_counted_and_is_a_note_unless_strict(sample):
    after = sample.code(f"{sample.suppression}\n{sample.add}")
    assert examine(sample.base, after).summary == "suppressions 0 -> 1"
    assert fired(sample.base, after) == ["note suppression-added"]
    assert fired(sample.base, after, config=STRICT) == ["warning suppression-added"]


@each_language
def test_suppression_moved_to_another_file_is_quiet(sample):
    marked = f"{sample.suppression}\n{sample.add}"
    other = {sample.source_path.replace("alc", "ore"): sample.code(marked)[sample.source_path]}
    assert fired(sample.code(marked), sample.code("") | other, config=STRICT) == []


def test_suppression_that_an_earlier_check_reports_is_left_out():
    earlier = Finding(rule="lint", level=Level.WARNING, path="a.py", line=1, message="")
    result = examine(
        {"a.py": "import a\nimport b"},
        {"a.py": "import a  # noqa\nimport b  # noqa"},
        explained=Explained.at_lines_of([earlier]),
    )
    assert [finding.line for finding in result.findings] == [2]
