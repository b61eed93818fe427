import pytest

from tests.checks.ratchet.samples import SAMPLES, STRICT, each_language, examine, fired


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
    assert fired(sample.base, sample.tests(), explained={(sample.path, "test_Adds")}) == []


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
