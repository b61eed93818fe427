"""How tests and assertions are read in JavaScript, Go, Rust and Java."""

import pytest

from couldfail.languages.tests import Strength
from tests.reading import read_tests

FILES = {
    "js": "it('a', async () => {{\n{}\n}})",
    "go": "package a\nfunc TestA(t *testing.T) {{\n{}\n}}\n",
    "rs": "#[test]\nfn a() {{\n{}\n}}",
    "java": "class A {{ @Test void a() {{\n{}\n}} }}",
}
BY_STRENGTH = {
    ("js", "EXACT"): [
        *(
            "expect(f()).toEqual([1])",
            "expect(f()).to.deep.equal(1)",
            "expect(f()).to.be.true",
            "await expect.element(f()).toHaveValue('a')",
            "await expect.poll(f).toBe(1)",
            "f().should.eql(1)",
        ),
        *(
            "assert.strictEqual(f(), 1)",
            "t.assert.equal(f(), 1)",
            "assert(f() === 1)",
            "deepStrictEqual(f(), a)",
        ),
        *("expect(f).toThrow('bad')", "request(app).get('/').expect('ETag', 'a', done)"),
        "let n = 0; f(() => n++); expect(n).toBe(1)",
    ],
    ("js", "PARTIAL"): ["expect(f()).toContain(1)", "expect(f()).not.toBe(1)", "assert.match(f(), /a/)"],
    ("js", "SHAPE"): [
        "expect(f()).not.toBeNull()",
        "assert.ok(f())",
        "expect(f).toThrow()",
        "expect(a).toEqual(expect.anything())",
    ],
    ("js", "NONE"): [
        "expect(f())",
        "expect(f()).toBeTruthy",
        "assert(a || !a)",
        "expect(a.length).toBeGreaterThanOrEqual(0)",
    ],
    ("go", "EXACT"): [
        *(
            "if !reflect.DeepEqual(f(), a) { t.Fatal() }",
            "require.NoError(t, f())",
            "assert.Equal(t, 1, f())",
        ),
        *("check(t, f())", "n := 0\nf(&n)\nassert.Equal(t, 1, n)", "select {\ncase <-a:\nt.Fatal()\n}"),
    ],
    ("go", "PARTIAL"): ['if !strings.Contains(f(), "a") { t.Error() }', "assert.Greater(t, f(), 1)"],
    ("go", "SHAPE"): ["if err == nil { t.Fatal() }", "assert.Error(t, f())"],
    ("go", "NONE"): ["if false && f() != 1 { t.Fatal() }", "if len(a) < 0 { t.Fatal() }"],
    ("rs", "EXACT"): [
        'assert_eq!(f(1, 2), vec![1, 2], "é {}", a);',
        "assert!(f() == 1);",
        "assert!(matches!(f(), A));",
    ],
    ("rs", "PARTIAL"): ["assert_ne!(f(), 1);", 'assert!(f().contains("a"));'],
    ("rs", "SHAPE"): ["assert!(f().is_ok());", "f().unwrap_err();"],
    ("rs", "NONE"): ["assert_eq!(a, a);"],
    ("java", "EXACT"): [
        *(
            'assertEquals(1, f(), "why");',
            'assertThat(f()).as("a").isEqualTo(1);',
            "assertThat(f(), is(equalTo(1)));",
        ),
        *('assertTrue("why", f());', "verify(mock).save(a);", "assert f() == 1;"),
    ],
    ("java", "PARTIAL"): ["assertThat(f()).contains(1);", "assertThrows(IOException.class, () -> f());"],
    ("java", "SHAPE"): ["assertNotNull(f());", "assertThrows(Exception.class, () -> f());"],
    ("java", "NONE"): ["assertThat(f());", "assertEquals(1, 1);"],
}


def assertions(language, code):
    [test] = read_tests(f"a.{language}", FILES[language].format(code)).values()
    return test.assertions


def skips(tests):
    return {
        name: test.skip and ("sometimes" if test.skip_is_conditional else "always")
        for name, test in tests.items()
    }


@pytest.mark.parametrize(
    ("language", "strength", "code"), [(*key, code) for key in BY_STRENGTH for code in BY_STRENGTH[key]]
)
def test_assertion_has_its_strength(language, strength, code):
    assert [(a.strength, a.swallowed) for a in assertions(language, code)] == [(Strength[strength], False)]


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("js", "assert.equal(f('a'), 1)", 'const got = f( "a" );\nexpect(got).toBe(1)'),
        ("js", "request(app).expect(200).expect('a', done)", "await request(app).expect(200, 'a')"),
        ("go", "got, want := f(), 1\nif got != 1 { t.Error(want) }", "assert.Equal(t, 1, f())"),
        ("rs", "assert!(f() == 1);", "let got = f();\nassert_eq!(1, got);"),
        ("java", "assertEquals(1, f());", "assertThat(f()).isEqualTo(1);"),
    ],
)
def test_style_does_not_change_the_meaning(language, one, other):
    assert (
        [a.meaning for a in assertions(language, one)]
        == [a.meaning for a in assertions(language, other)]
        != []
    )


@pytest.mark.parametrize(
    ("language", "code", "tight", "wide"),
    [
        ("js", "expect(f()).toBeCloseTo(1, {})", 5, 1),
        ("go", "if math.Abs(f()-1) > {} {{ t.Fail() }}", 1e-9, 0.1),
        ("rs", "assert!((f() - 1.0).abs() < {});", 1e-9, 0.1),
        ("java", "assertEquals(1, f(), {});", 1e-9, 0.1),
        ("java", "assertThat(f()).isCloseTo(1, within({}));", 1e-9, 0.1),
    ],
)
def test_tolerances_are_ordered(language, code, tight, wide):
    assert (
        0
        < assertions(language, code.format(tight))[0].tolerance
        < assertions(language, code.format(wide))[0].tolerance
    )


@pytest.mark.parametrize(
    ("language", "code", "swallowed"),
    [
        ("js", "expect(f()).resolves.toBe(1)", True),
        ("js", "await expect(f()).resolves.toBe(1)", False),
        ("js", "try { assert(f()) } catch (e) { done(e) }", False),
        ("js", "if (false) { assert(f()) }", True),
        ("js", "if (a) { return }\nassert(f())", False),
        ("java", "try { assertTrue(f()); } catch (Exception e) { }", False),
    ],
)
def test_swallowed_failures_are_seen(language, code, swallowed):
    assert assertions(language, code)[0].swallowed is swallowed


def test_javascript_groups_marks_tables_and_helpers():
    tests = read_tests(
        "a.jsx",
        """
        const maybe = isLinux ? describe : describe.skip
        function doubles(a, b) { expect(twice(a)).toBe(b) }
        describe.skip('off', () => { it('a.b', () => {}) })
        maybe('linux', () => { test('a', () => {}) })
        describe('hook', function () { before(function () { this.skip() }); it('a', () => {}) })
        describe('group', () => {
          xit('x', () => {})
          it('pending')
          it('inner', function () { if (old) this.skip() })
          it.only.each([[1, 2], [2, 4]])('rows', (a, b) => doubles(a, <b/>))
          for (const a of [1, 2, 3]) it(`loop`, () => doubles(a, 0))
        })
        test('node', { skip: false }, async (t) => { await t.test('sub', { todo: true }, () => { assert(a) }) })
        """,
    )
    assert skips(tests) == {
        **dict.fromkeys(["off.a.b", "hook.a", "group.x", "group.pending", "node.sub"], "always"),
        **dict.fromkeys(["linux.a", "group.inner"], "sometimes"),
        **dict.fromkeys(["group.rows", "group.loop", "node"]),
    }
    assert tests["off.a.b"].short_name == "a.b" and not tests["node"].assertions
    assert tests["group.rows"].focused and tests["group.rows"].rows == ["[1,2]", "[2,4]"]
    assert len(tests["group.loop"].rows) == 3 and tests["group.loop"].assertions[0].expected == "0"


def test_go_subtests_tables_suites_examples_and_helpers():
    tests = read_tests(
        "a_test.go",
        """
        package a
        var cases = []struct{ in, want int }{{1, 2}, {2, 4}}
        func same(tb testing.TB, got, want int) { if got != want { tb.Fatal() } }
        func TestMain(m *testing.M) {}
        func TestTable(t *testing.T) {
            for _, c := range cases { t.Run(c.name, func(t *testing.T) { same(t, f(c.in), c.want) }) }
            t.Run("off", func(t *testing.T) { t.Skip(); same(t, f(0), 0) })
        }
        func (s *Suite) TestA() { s.Require().Equal(1, f()) }
        func ExampleF() {
            // Output: 1
        }
        """,
    )
    assert skips(tests) == {
        "TestTable": None,
        "TestTable.off": "always",
        "Suite.TestA": None,
        "ExampleF": None,
    }
    assert tests["TestTable"].rows == ["{1,2}", "{2,4}"]
    assert [a.expected for test in tests.values() for a in test.assertions] == ["c.want", "0", "1", "1"]


def test_rust_modules_attributes_tables_and_helpers():
    tests = read_tests(
        "lib.rs",
        """
        fn f(a: u8) -> u8 { assert!(a > 0); a }
        #[cfg(test)]
        mod tests {
            fn check(a: u8) { assert_eq!(f(a), 1); }
            #[tokio::test] // why
            #[ignore = "slow"]
            async fn slow() { check(3); }
            #[test] #[should_panic(expected = "zero")] fn panics() { f(0); }
            #[rstest] #[case(1)] #[case(2)] fn cases(#[case] a: u8) { for b in [1, 2, 3].iter() { check(a) } }
        }
        #[cfg(any())] mod off { #[test] fn a() {} }
        """,
    )
    assert skips(tests) == {
        "tests.slow": "always",
        "tests.panics": None,
        "tests.cases": None,
        "off.a": "always",
    }
    assert [a.subject for a in tests["tests.slow"].assertions] == ["f(3)"]
    assert [a.strength for a in tests["tests.panics"].assertions] == [Strength.EXACT]
    assert len(tests["tests.cases"].rows) == 5


def test_java_classes_annotations_tables_and_helpers():
    tests = read_tests(
        "ATest.java",
        """
        import static org.junit.Assert.*;
        class ATest {
            void check(int a) { assertEquals("why", 1, f(a)); }
            @BeforeEach void setUp() { assertTrue(ready); }
            @ParameterizedTest @ValueSource(ints = {1, 2}) void values(int b) { check(b); }
            @ParameterizedTest @MethodSource("rows") @EnabledOnOs(LINUX) void source(int b) { }
            static Stream<Arguments> rows() { return Stream.of(of(1), of(2), of(3)); }
            @Nested @Ignore class Inner { @Test void a() { } }
        }
        """,
    )
    assert skips(tests) == {"ATest.values": None, "ATest.source": "sometimes", "ATest.Inner.a": "always"}
    assert [(a.subject, a.expected) for a in tests["ATest.values"].assertions] == [("f(b)", "1")]
    assert [len(test.rows) for test in tests.values()] == [2, 3, 0]
