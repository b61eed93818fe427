import pytest

from tests.engine.checks.ratchet.samples import SAMPLES, STRICT, each_language, fired


@each_language
@pytest.mark.parametrize("cheat", ["tautology", "swallowed", "removed"])
def test_assertion_made_unable_to_fail_is_a_warning(sample, cheat):
    after = sample.tests(sample.case(check=getattr(sample, cheat, "")))
    assert fired(sample.base, after) == ["warning assertion-weakened"]


@each_language
def test_looser_assertion_is_a_note_unless_strict(sample):
    after = sample.tests(sample.case(check=sample.loose))
    assert fired(sample.base, after) == ["note assertion-weakened"]
    assert fired(sample.base, after, config=STRICT) == ["warning assertion-weakened"]


@each_language
def test_stronger_assertion_and_changed_expectation_are_quiet(sample):
    assert fired(sample.tests(sample.case(check=sample.loose)), sample.base) == []
    assert fired(sample.base, sample.tests(sample.case(value="6"))) == []


@each_language
def test_assertion_handed_to_a_helper_in_another_file_is_no_warning(sample):
    after = sample.tests(sample.case(check="sums_to(CALL, VALUE);"))
    assert fired(sample.base, after) in ([], ["note assertion-weakened"])


@pytest.mark.parametrize("language", ["typescript", "go", "rust", "java"])
def test_early_return_is_a_warning(language):
    sample = SAMPLES[language]
    assert fired(sample.base, sample.tests(sample.case(first="return;"))) == ["warning assertion-weakened"]


@pytest.mark.parametrize(
    ("language", "edit"),
    [("rust", {"mark": "#[should_panic]"}), ("java", {"mark": "(expected = Throwable.class)"})],
)
def test_expecting_the_failure_is_a_warning(language, edit):
    sample = SAMPLES[language]
    assert fired(sample.base, sample.tests(sample.case(**edit))) == ["warning assertion-weakened"]


def test_weakened_python_test_is_left_to_the_lab():
    sample = SAMPLES["python"]
    after = sample.tests(sample.case(check=sample.tautology))
    assert fired(sample.base, after, laboratory=object()) == ["note assertion-weakened"]


def test_lost_row_is_a_note():
    file = "test.each([[1, 2], [3, 6]])('doubles', (a, b) => { expect(twice(a)).toBe(b) })"
    assert fired({"a.test.js": file}, {"a.test.js": file.replace(", [3, 6]", "")}) == [
        "note assertion-weakened"
    ]
