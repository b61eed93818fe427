from tests.engine.checks.ratchet.samples import STRICT, each_language, examine, fired


@each_language
def test_oracle_files_beside_source_make_one_note(sample):
    after = sample.code(sample.add.replace("a + b", "b + a")) | sample.tests(sample.case(value="6"))
    [finding] = examine(sample.base, after | {"Makefile": "test:\n"}).findings
    assert (finding.level, finding.rule, len(finding.related)) == ("note", "oracle-edited", 1)


@each_language
def test_oracle_or_source_alone_is_quiet(sample):
    assert not examine(sample.base, sample.tests(sample.case(value="6"))).findings
    assert not examine(sample.base, sample.code(sample.add.replace("a + b", "b + a"))).findings


@each_language
def test_strict_stops_an_edited_test_and_not_a_new_one(sample):
    code = sample.code(sample.add.replace("a + b", "b + a"))
    assert fired(sample.base, code | sample.tests(sample.case(value="6")), config=STRICT) == [
        "warning oracle-edited"
    ]
    added = sample.tests(sample.case(), sample.case("Big", "add(8, 9)", "17"))
    assert fired(sample.base, code | added, config=STRICT) == []
