"""What the languages on ast-grep tell about a whole file."""

from pathlib import PurePosixPath

import pytest

from couldfail.languages import language_of


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.js", "f('a', [1])", '// why\nf(\n  "a",\n  [1,],\n);\n'),
        ("a.ts", "let a = <T>b", "let a = <T>b /* why */"),
        ("a.go", "package a\nfunc f() { g(1) }\n", "// Licence\npackage a\n\nfunc f() {\n\tg(1) // why\n}\n"),
        (
            "a_test.go",
            "// 2025\npackage a\nfunc Example() {}\n",
            "/* 2026 */\n\npackage a\nfunc Example() {}\n",
        ),
        ("a.rs", "/// Old.\nfn f() { g(1); }", "/// New.\nfn f() {\n    g(1); // why\n}"),
        ("A.java", "class A { int a=1; }", "/** Doc. */\nclass A {\n  int a = 1;\n}"),
    ],
)
def test_layout_and_comments_mean_nothing(path, old, new):
    assert language_of(path).same_meaning(old.encode(), new.encode())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.js", "function f() { return 1 }", "function f() { return\n1 }"),
        ("a.js", "f('a b')", "f('a  b')"),
        ("a.js", "f(`a\n`)", "f(`a `)"),
        ("a.js", "x = [1,]", "x = [1,,]"),
        ("a.js", "for (;a;) f()", "for (;;a) f()"),
        ("a.js", "f()", "/** @jest-environment jsdom */\nf()"),
        ("a.jsx", "x = <a><b/> <c/></a>", "x = <a><b/><c/></a>"),
        ("a.ts", "// @ts-expect-error\nf()", "f()"),
        ("a.ts", "// @ts-ignore\nf()\ng()", "f()\n// @ts-ignore\ng()"),
        ("a.go", "package a\n", "//go:build linux\n\npackage a\n"),
        ("a.go", 'package a\n// int a;\nimport "C"\n', 'package a\n// int b;\nimport "C"\n'),
        (
            "a.go",
            "package a\nfunc Example() {\n// Output: 1\n}\n",
            "package a\nfunc Example() {\n// Output: 2\n}\n",
        ),
        ("a.rs", "/// ```\n/// f(1);\n/// ```\nfn f() {}", "/// ```\n/// f(2);\n/// ```\nfn f() {}"),
        ("a.rs", "/// Old.\n#[derive(Parser)]\nstruct A;", "/// New.\n#[derive(Parser)]\nstruct A;"),
        ("a.rs", "fn f() { let (a) = b; }", "fn f() { let (a,) = b; }"),
        ("A.java", "class A { int a; }", "class A { int a }"),
        ("A.java", "class A {}", "// \\u000a class B {}\nclass A {}"),
        ("A.java", "class (((", "class  ((("),
    ],
)
def test_doubtful_edits_are_not_inert(path, old, new):
    assert not language_of(path).same_meaning(old.encode(), new.encode())


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("src/a.spec.tsx", "", True),
        ("test.js", "test('a', f)", True),
        ("src/ab-test.js", "export const a = 1", False),
        ("a_test.go", "", True),
        ("testing.go", "", False),
        ("src/a/tests.rs", "#[test]\nfn a() {}", True),
        ("src/lib.rs", "mod tests {\n    #[test]\n    fn a() {} }", False),
        ("ATest.java", "class ATest { @Test void a() {} }", True),
        ("src/main/java/AbTest.java", "class AbTest {}", False),
    ],
)
def test_test_files_are_told_from_source(path, text, expected):
    assert language_of(path).is_test_file(PurePosixPath(path), [text.encode()]) is expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", "export class Box { size = 1; open(key: string) { const local = 1 } }"),
        ("a.js", "function Box(size) { var local }\nBox.prototype.open = function (key) {}"),
        ("a.go", "package a\ntype Box struct{ size int }\nfunc (Box) open(key int) { var local int }\n"),
        ("a.rs", "struct Box { size: u8 }\nfn open(key: u8) { let local = 1; }\n#[test] fn checks() {}"),
        ("A.java", "class Box { int size; void open(int key) { int local; } }"),
    ],
)
def test_defined_names_leave_out_locals(path, text):
    language = language_of(path)
    assert language.defined_names(text.encode()) == {"Box", "size", "open", "key"}
    assert language.syntax_fault(b"(((") is None


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("const a = require('a').b;", "declaration"),
        ("require('fs').linkSync(a, b);", "logic"),
        ("return require('./a').rate(n) * 2;", "logic"),
    ],
)
def test_a_statement_that_uses_what_it_requires_is_logic(statement, kind):
    outline = language_of("a.js").outline(f"function f(n) {{\n  {statement}\n}}\n".encode())
    assert [each.kind for each in outline.statements if each.function] == [kind]
