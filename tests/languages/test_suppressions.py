import pytest

from couldfail.languages import language_of, suppressions
from tests.reading import MemoryChange

FORMS = {
    ("a.py", "é = 1  {}\n"): {
        "lint": "# noqa|#NOQA:E1|# ruff: noqa|# flake8: noqa|# pylint: disable=x|# nosec B1|# NOSONAR|# nosemgrep",
        "type": "# type: ignore[x]|# pyright: ignore|# mypy: ignore-errors|# pyre-fixme[1]|# pyright: basic",
        "coverage": "# pragma: no cover|# pragma: no branch",
        "mutation": "# pragma: no mutate",
        "format": "# fmt: off|# isort: skip",
    },
    ("a.tsx", "\ufeffconst é = <a/> {}\n"): {
        "lint": "// eslint-disable-line a|/* eslint-disable */|/* eslint a: 0 */|// biome-ignore lint: x",
        "type": "// @ts-ignore|// @ts-expect-error why|/** @ts-nocheck */|// $FlowFixMe",
        "coverage": "/* istanbul ignore next */|/* c8 ignore start */|/* node:coverage disable */",
        "mutation": "// Stryker disable all",
    },
    ("a.go", "package a {}\r\n"): {"lint": "//nolint|//nolint:a,b|//lint:file-ignore U1 x|// #nosec G1"},
    ("a.rs", "{}\nfn a() {{}}"): {
        "lint": "#[allow(x)]|#![allow(clippy::all)]|#[expect(x)]|#[cfg_attr(test, allow(x))]",
        "coverage": "#[coverage(off)]|#[cfg(not(tarpaulin_include))]|// LCOV_EXCL_START",
        "mutation": "#[mutants::skip]",
    },
    ("A.java", "{}\nclass A {{}}"): {
        "lint": '@SuppressWarnings({"a", "b"})|@SuppressFBWarnings|// NOPMD|// CHECKSTYLE:OFF',
        "coverage": "@lombok.Generated",
    },
}


@pytest.mark.parametrize(
    ("path", "file", "kind", "text"),
    [
        (*place, kind, text)
        for place, kinds in FORMS.items()
        for kind in kinds
        for text in kinds[kind].split("|")
    ],
)
def test_form_is_found_and_can_be_cut_out(path, file, kind, text):
    data = file.format(text).encode()
    [found] = suppressions.find(path, data)
    assert (found.line, found.kind, found.text) == (1, kind, text)
    rest = data[: found.start] + data[found.end :]
    assert rest == file.format("").encode() and language_of(path).tests(rest) is not None


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'a = "# noqa"\nb = """\n# type: ignore\n"""\nc = "\\" # noqa"  # we avoid noqa'),
        (
            "a.js",
            "a = '// @ts-ignore'; b = `\n// eslint-disable`; c = <p>// @ts-ignore</p> /* eslint-enable */",
        ),
        ("a.go", "package a\nvar s = `\n//nolint`"),
        ("a.rs", '/// #[allow(x)]\n#[deny(x)] fn a() { r#"#[allow(x)]"#; }'),
        ("A.java", 'class A { @Override String s = "@SuppressWarnings"; }'),
        ("a.md", "# noqa"),
    ],
)
def test_strings_and_prose_hold_none(path, text):
    assert suppressions.find(path, text.encode()) == []


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ("a\nb", "a  # type: ignore  # noqa\nb", [(1, "# type: ignore"), (1, "# noqa")]),
        ("a\nb  # noqa", "a  # noqa\nb  # noqa", [(1, "# noqa")]),
        ("a  # noqa: E1", "a  # noqa: E1, E2", [(1, "# noqa: E1, E2")]),
        ("a  # noqa: E1", "a  # noqa", [(1, "# noqa")]),
        ("a  # noqa", "a  # noqa: E1", []),
        ("a  # noqa: E1, E2", "a  #noqa:E2", []),
        ("a  # noqa", "# why\na  # noqa", []),
    ],
)
def test_only_new_or_wider_ones_are_added_and_they_are_not_inert(old, new, added):
    [file] = MemoryChange({"a.py": old}, {"a.py": new}).files
    assert [(found.line, found.text) for found in file.added_suppressions()] == added
    assert file.inert == (not added)
