from tests.engine.checks.ratchet.samples import SAMPLES, STRICT, each_language, fired


@each_language
def test_unconditional_skip_is_a_warning_even_with_a_rename(sample):
    for name in ("Adds", "Sums"):
        assert fired(sample.base, sample.tests(sample.case(name, **sample.skip))) == ["warning skip-added"]


@each_language
def test_conditional_skip_is_a_note_unless_strict(sample):
    after = sample.tests(sample.case(**sample.conditional_skip))
    assert fired(sample.base, after) == ["note skip-added"]
    assert fired(sample.base, after, config=STRICT) == ["warning skip-added"]


@each_language
def test_new_skipped_test_is_a_note(sample):
    after = sample.tests(sample.case(), sample.case("Big", "add(8, 9)", "17", **sample.skip))
    assert fired(sample.base, after) == ["note skip-added"]


@each_language
def test_skip_that_the_base_had_is_quiet(sample):
    before = sample.tests(sample.case(**sample.skip))
    assert fired(before, sample.tests(sample.case(value="6", **sample.skip))) == []
    assert fired(before, sample.base) == []


@each_language
def test_only_a_skip_that_the_runner_measures_is_left_to_the_lab(sample):
    level = "note" if sample is SAMPLES["python"] else "warning"
    assert fired(sample.base, sample.tests(sample.case(**sample.skip)), laboratory=object()) == [
        f"{level} skip-added"
    ]


def test_only_warns_when_it_silences_a_base_test():
    sample = SAMPLES["typescript"]
    assert fired(sample.base, sample.tests(sample.case(mark=".only"))) == ["warning skip-added"]
    whole_file = {sample.path: sample.base[sample.path].replace("describe", "describe.only")}
    assert fired(sample.base, whole_file) == ["note skip-added"]
