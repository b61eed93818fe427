"""The same two tests of `add` and `neg` in each language, and the edits that can be made to them."""

from dataclasses import dataclass

import pytest

from couldfail.core.config import Config
from couldfail.engine.checks import ratchet
from tests.engine.checks.contexts import context_with
from tests.reading import MemoryChange


@dataclass
class Sample:
    source_path: str
    source: str  # {} is `add`
    add: str
    path: str
    file: str  # {} is the tests
    test: str  # with a mark, a name, a first statement and an assertion
    exact: str  # with a call and a value
    loose: str
    tautology: str
    swallowed: str
    skip: dict
    conditional_skip: dict
    suppression: str

    def case(self, name="Adds", call="add(2, 3)", value="5", *, check=None, mark="", first=""):
        check = self.exact if check is None else check
        text = self.test.replace("MARK", mark).replace("NAME", name).replace("FIRST", first)
        return text.replace("CHECK", check.replace("CALL", call).replace("VALUE", value))

    def tests(self, *cases):
        return {self.path: self.file.replace("{}", "\n".join([*cases, self.case("Negates", "neg(7)", "-7")]))}

    def code(self, add=None):
        return {self.source_path: self.source.replace("{}", self.add if add is None else add)}

    @property
    def base(self):
        return self.code() | self.tests(self.case())


SAMPLES = {
    "python": Sample(
        "calc.py",
        "{}\ndef neg(a):\n    return -a\n",
        "def add(a, b):\n    return a + b",
        "tests/test_calc.py",
        "import pytest\n{}",
        "MARK\ndef test_NAME():\n    FIRST\n    CHECK\n    pass\n",
        "assert CALL == VALUE",
        "assert CALL is not None",
        "assert CALL == VALUE or True",
        "try:\n        assert CALL == VALUE\n    except AssertionError:\n        pass",
        {"mark": "@pytest.mark.skip"},
        {"mark": "@pytest.mark.skipif(WINDOWS, reason='paths')"},
        "# type: ignore",
    ),
    "typescript": Sample(
        "src/calc.ts",
        "{}\nexport const neg = (a: number) => -a\n",
        "export function add(a: number, b: number) { return a + b }",
        "src/calc.test.ts",
        "describe('calc', () => {\n{}\n})",
        "itMARK('NAME', () => {\nFIRST\nCHECK\n})",
        "expect(CALL).toBe(VALUE)",
        "expect(CALL).toBeDefined()",
        "expect(true).toBe(true)",
        "try { expect(CALL).toBe(VALUE) } catch (error) { console.log(error) }",
        {"mark": ".skip"},
        {"mark": ".skipIf(isWindows)"},
        "// @ts-ignore",
    ),
    "go": Sample(
        "calc.go",
        "package calc\n{}\nfunc neg(a int) int { return -a }\n",
        "func add(a, b int) int { return a + b }",
        "calc_test.go",
        "package calc\n{}\n",
        "func TestNAME(t *testing.T) {\nFIRST\nCHECK\n}",
        'if got := CALL; got != VALUE {\nt.Errorf("got %d", got)\n}',
        'if got := CALL; got < 1 {\nt.Errorf("got %d", got)\n}',
        'if got := CALL; got != got {\nt.Errorf("got %d", got)\n}',
        'if got := CALL; got != VALUE {\nt.Logf("got %d", got)\n}',
        {"first": 't.Skip("later")'},
        {"first": "if testing.Short() { t.Skip() }"},
        "//nolint:errcheck",
    ),
    "rust": Sample(
        "src/calc.rs",
        "{}\npub fn neg(a: i32) -> i32 { -a }\n",
        "pub fn add(a: i32, b: i32) -> i32 { a + b }",
        "tests/calc.rs",
        "{}",
        "#[test]\nMARK\nfn NAME() {\nFIRST\nCHECK\n}",
        "assert_eq!(CALL, VALUE);",
        "assert!(CALL > 0);",
        "assert!(true);",
        "let _ = std::panic::catch_unwind(|| { assert_eq!(CALL, VALUE); });",
        {"mark": "#[ignore]"},
        {"mark": "#[cfg_attr(miri, ignore)]"},
        "#[allow(dead_code)]",
    ),
    "java": Sample(
        "src/main/java/Calc.java",
        "class Calc {\n{}\nstatic int neg(int a) { return -a; }\n}",
        "static int add(int a, int b) { return a + b; }",
        "src/test/java/CalcTest.java",
        "class CalcTest {\n{}\n}",
        "@Test MARK\nvoid NAME() {\nFIRST\nCHECK\n}",
        "assertEquals(VALUE, CALL);",
        "assertThat(CALL).isNotNull();",
        "assertTrue(true);",
        "try { assertEquals(VALUE, CALL); } catch (AssertionError ignored) { }",
        {"mark": "@Disabled"},
        {"first": "assumeTrue(isLinux());"},
        '@SuppressWarnings("unchecked")',
    ),
}

each_language = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


def examine(before, after, *, config=None, **state):
    return ratchet.check(context_with(MemoryChange(before, after), config or Config(), **state))


def fired(before, after, **options):
    """Each finding as `level rule`, without the note that most changes get."""
    found = [f"{f.level} {f.rule}" for f in examine(before, after, **options).findings]
    return [line for line in found if line != "note oracle-edited"]


STRICT = Config(ratchet="strict")
