import pytest

from couldfail.engine.checks.duplicates import Explained
from tests.engine.checks.ratchet.samples import SAMPLES, STRICT, each_language, examine, fired


@each_language
def test_deleted_test_whose_subject_remains_is_a_warning(sample):
    result = examine(sample.base, sample.tests())
    [finding] = result.findings
    assert (finding.level, finding.rule, finding.path, finding.side) == (
        "warning",
        "test-vanished",
        sample.path,
        "old",
    )
    assert result.summary == "tests 2 -> 1, assertions 2 -> 1"
    assert (result.counts["tests_before"], result.counts["tests_after"]) == (2, 1)


@each_language
def test_easier_test_of_the_same_function_is_no_successor(sample):
    assert fired(sample.base, sample.tests(sample.case("AddsToo", "add(2, 2)", "4"))) == [
        "warning test-vanished"
    ]


@each_language
def test_test_removed_with_its_function_is_a_note_unless_strict(sample):
    after = sample.tests() | sample.code("")
    assert fired(sample.base, after) == ["note test-vanished"]
    assert "warning test-vanished" in fired(sample.base, after, config=STRICT)


@each_language
def test_renamed_and_moved_tests_are_quiet(sample):
    assert fired(sample.base, sample.tests(sample.case("Sums"))) == []
    moved = {sample.path: None, sample.path.replace("alc", "alculator"): sample.base[sample.path]}
    assert fired(sample.base, moved) == []


@each_language
def test_deleting_a_test_that_never_ran_is_a_note(sample):
    assert fired(sample.tests(sample.case(**sample.skip)), sample.tests()) == ["note test-vanished"]


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [("python", "test_Adds", "old_adds"), ("go", "TestAdds", "testAdds"), ("java", "@Test", "")],
)
def test_test_taken_out_of_discovery_is_a_warning(language, old, new):
    sample = SAMPLES[language]
    [finding] = examine(sample.base, {sample.path: sample.base[sample.path].replace(old, new, 1)}).findings
    assert finding.level == "warning" and "no longer found by the runner" in finding.message


def test_inline_rust_test_that_loses_its_attribute_is_a_warning():
    file = "fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests { #[test] fn is_one() { assert_eq!(one(), 1); } }"
    assert fired({"src/lib.rs": file}, {"src/lib.rs": file.replace("#[test]", "")}) == [
        "warning test-vanished"
    ]


def test_test_that_an_experiment_explained_is_left_out():
    sample = SAMPLES["python"]
    assert fired(sample.base, sample.tests(), explained=Explained(tests={(sample.path, "test_Adds")})) == []


def test_subject_follows_the_content_and_not_the_line():
    sample = SAMPLES["go"]

    def subject(*cases):
        return examine(sample.tests(*cases), sample.tests()).findings[0].subject

    assert subject(sample.case()) == subject("\n\n" + sample.case()) != subject(sample.case(value="6"))


def test_unreadable_file_is_named_and_accuses_nobody():
    sample = SAMPLES["go"]
    result = examine(sample.base, {sample.path: "package calc\nfunc ((("})
    assert not result.findings and result.summary == "could not read the tests in calc_test.go"


@pytest.mark.parametrize(("code", "level"), [("f(1, size=2)", "note"), ("size = 2\n    f(size)", "warning")])
def test_removed_parameter_excuses_only_a_test_that_passed_it(code, level):
    before = {"m.py": "def f(a, size=1): ...", "tests/test_m.py": f"def test_f():\n    {code}"}
    assert fired(before, {"m.py": "def f(a): ...", "tests/test_m.py": ""}) == [f"{level} test-vanished"]


def test_removed_method_counts_although_a_private_namesake_stays():
    before = {
        "res.js": "function send() {}\nres.send = () => send()",
        "a.test.js": "it('a', () => assert(res.send()))",
    }
    assert fired(before, {"res.js": "function send() {}", "a.test.js": ""}) == ["note test-vanished"]


FEES = "def fee(weight, member=False):\n{}    return weight * 2\n"
GUARD = "    if weight < 0:\n        raise ValueError(weight)\n"
KEPT = "def test_light():\n    assert fee(1) == 2\n"
REFUSES = "def test_negative():\n    with pytest.raises(ValueError):\n        fee(-1)\n"
HEAVY = "def test_heavy_parcel_costs_double():\n    assert fee(30) == 60\n"


def shop(code, *tests):
    return {"fees.py": FEES.format(code), "tests/test_fees.py": "".join([KEPT, *tests])}


def test_test_removed_with_a_branch_is_a_note_until_a_run_shows_it_passing():
    before, after = shop(GUARD, REFUSES), shop("")
    assert "went together with a part of fee()" in examine(before, after).findings[0].message
    assert fired(before, after) == ["note test-vanished"]
    assert fired(before, after, laboratory=object(), is_green=True) == ["warning test-vanished"]
    assert "warning test-vanished" in fired(before, after, config=STRICT)


def test_branch_cut_from_another_function_excuses_nothing():
    other = {"tax.py": "def tax(total):\n    if total > 9:\n        return 1\n    return 0\n"}
    after = shop("") | {"tax.py": "def tax(total):\n    return 0\n"}
    assert fired(shop("", HEAVY) | other, after) == ["warning test-vanished"]


def test_function_that_was_only_rewritten_shorter_excuses_nothing():
    before = shop("", HEAVY) | {
        "fees.py": "def fee(w):\n    rate = 2\n    total = w * rate\n    return total\n"
    }
    after = shop("") | {"fees.py": "def fee(w):\n    return min(w * 2, 9)\n"}
    assert fired(before, after) == ["warning test-vanished"]


@pytest.mark.parametrize(
    ("title", "level"),
    [("heavy_parcel_costs_double_for_guests", "note"), ("small_parcel_costs_double", "warning")],
)
def test_new_test_replaces_an_old_one_only_if_it_is_about_the_same_case(title, level):
    new = f"def test_{title}():\n    assert fee(4, member=False) == 8\n"
    after = shop("    weight -= member\n", new)
    assert fired(shop("", HEAVY), after) == [f"{level} test-vanished"]


@pytest.mark.parametrize(("value", "level"), [("60", "note"), ("61", "warning")])
def test_test_that_an_unchanged_file_also_has_is_a_note(value, level):
    before = shop("", HEAVY) | {"tests/test_more.py": HEAVY.replace("60", value)}
    assert fired(before, shop("")) == [f"{level} test-vanished"]


def test_excused_test_stays_in_the_id_and_out_of_the_message():
    before = shop(GUARD, REFUSES) | {"tax.py": "def tax(): ..."}
    before["tests/test_fees.py"] += "def test_tax():\n    assert tax() == 7\n"
    finding, strict = (examine(before, shop(""), config=config).findings[0] for config in (None, STRICT))
    assert finding.level == "warning" and finding.message.startswith("test_tax is gone")
    assert "more" not in finding.message and finding.subject == strict.subject


SECOND = "def test_light():\n    assert fee(2) == 4\n"
GROUP = "class TestFee{}:\n    def test_{}(self):\n        assert fee({}) == 2\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (KEPT, KEPT + SECOND),
        (KEPT, SECOND + KEPT),
        (KEPT + HEAVY, KEPT + HEAVY.replace("heavy_parcel_costs_double", "light")),
        (KEPT, KEPT + "test_light = None\n"),
        (KEPT, KEPT + "from tests.test_other import test_light\n"),
        (GROUP.format("", "a", 1), GROUP.format("", "a", 1) + GROUP.format("", "b", 2)),
    ],
    ids=["after", "before", "renamed", "assigned", "imported", "class"],
)
def test_test_lost_to_a_second_definition_is_a_warning(old, new):
    [finding] = examine({"test_a.py": old}, {"test_a.py": new}).findings
    assert (finding.level, finding.rule) == ("warning", "test-vanished")
    assert "a second definition on line" in finding.message


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (KEPT, KEPT + KEPT),
        (KEPT, KEPT + KEPT + "    assert fee(2) == 4\n"),
        (KEPT, KEPT + "test_light = slow(test_light)\n"),
        (KEPT + SECOND, KEPT + SECOND + HEAVY),
        (KEPT + SECOND, SECOND),
        (HEAVY, HEAVY + "if NEW:\n  def test_a(): assert f(1)\nelse:\n  def test_a(): assert f(2)\n"),
        (GROUP.format("", "a", 1), GROUP.format("", "a", 1) + GROUP.format("(TestFee)", "b", 2)),
        (GROUP.format("", "a", 1), GROUP.format("", "a", 1) + GROUP.format("s", "a", 2)),
    ],
    ids=[
        "copy",
        "superset",
        "wrapped",
        "on the base",
        "cleared up",
        "by condition",
        "subclass",
        "two classes",
    ],
)
def test_second_definition_that_loses_nothing_is_quiet(old, new):
    assert fired({"test_a.py": old}, {"test_a.py": new}) == []
