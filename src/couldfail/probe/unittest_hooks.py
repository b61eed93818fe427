"""Reports unittest's results, and applies the order's selection, under any runner built on it."""

from __future__ import annotations

import contextlib
import functools
import sys
import unittest

from . import forking, session
from .order import emit, now, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_OUTCOMES = {
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addUnexpectedSuccess": "failed",
    "addExpectedFailure": "xfailed",
    "addSkip": "skipped",
}
_files: dict[str, str] = {}  # by module name, for modules that fail to import
_load_errors: dict[str, BaseException] = {}


def install() -> None:
    run = unittest.TestSuite.run
    loader: Any = unittest.TestLoader
    match_path, import_module = loader._match_path, loader._get_module_from_name

    def run_suite(suite: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
        if session.is_nested():
            return run(suite, result, *args, **kwargs)
        recording = _Recording(suite, result)

        def run_selected() -> int:
            with recording.watching():
                run(suite, result, *args, **kwargs)
            return int(recording.session.failed)

        if order.collect_first:
            from . import reusing

            reusing.serve_collected(run_selected)
        with recording.watching():
            return run(suite, result, *args, **kwargs)

    def match_ordered(self: Any, name: str, path: str, pattern: str) -> bool:
        _files[self._get_name_from_path(path)] = file = order.relative(path)
        is_wanted = order.files is None or file in order.files or session.is_nested()
        # A file that discovery passes over, as one with doctests, may be loaded by any other.
        is_wanted |= not all(match_path(self, f.rpartition("/")[2], f, pattern) for f in order.files or ())
        return is_wanted and bool(match_path(self, name, path, pattern))

    def import_noting_errors(self: Any, name: str) -> Any:
        try:
            return import_module(self, name)
        except BaseException as error:
            _load_errors[name] = error
            raise

    unittest.TestSuite.run = run_suite  # type: ignore[assignment]
    loader._match_path = match_ordered
    loader._get_module_from_name = import_noting_errors


def _tests(suite: Any) -> Iterator[Any]:
    for test in suite:
        if isinstance(test, unittest.BaseTestSuite):
            yield from _tests(test)
        elif test is not None:
            yield test


def _module_file(module: str) -> str:
    return _files.get(module) or order.relative(getattr(sys.modules.get(module), "__file__", None) or module)


def _case(test: Any) -> tuple[str, str, int, str]:
    if doctest := getattr(test, "_dt_test", None):
        return (
            f"{order.relative(doctest.filename)}::{doctest.name}",
            "",
            (doctest.lineno or 0) + 1,
            "<doctest>",
        )
    method = getattr(test, "_testMethodName", "runTest")
    if type(test).__module__ == "unittest.loader":  # stands for a module that did not load
        return _module_file(method), "", 1, ""
    function = getattr(test, "_testFunc", None) or getattr(type(test), method, None)
    if hasattr(test, "_testFunc"):
        return (f"{_module_file(function.__module__)}::{test.id()}", *session.definition(function))
    name = f"{_module_file(type(test).__module__)}::{type(test).__qualname__}::{method}"
    return (session.portable(name), *session.definition(function))


class _Recording:
    def __init__(self, suite: Any, result: Any) -> None:
        self.session = session.RunnerSession("unittest")
        pool = sys.modules.get("multiprocessing.process")
        self.session.announce(is_worker=bool(pool and pool.parent_process() and "django.test" in sys.modules))
        self.suite = suite
        self.result = result
        self.cases = {id(test): _case(test) for test in _tests(suite)}
        self.waiting: list[Any] = []
        self.running: Any = None
        self.outcome = "passed"
        self.error: dict[str, Any] = {}
        self.idle_since = now()

    def name(self, test: Any) -> str:
        return (self.cases.get(id(test)) or _case(test))[0]

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self.select()
        self.result.failfast = order.stop_at_first
        if not order.as_is and not order.explain:
            self.result._exc_info_to_string = lambda *args: "failed"
        for hook in ("startTest", "stopTest", *_OUTCOMES):
            if hasattr(self.result, hook):
                setattr(self.result, hook, functools.partial(self.observe, hook, getattr(self.result, hook)))
        try:
            yield
            self.session.finish()
        finally:
            self.session.close()
            for hook in ("startTest", "stopTest", *_OUTCOMES):
                vars(self.result).pop(hook, None)
            if self.session.hung and not forking.is_collected:
                forking.leave(int(self.session.failed))

    def select(self) -> None:
        """Narrow the suite to the ordered tests, plant the ordered failure, and report what will run."""
        tests = list(_tests(self.suite))
        unloaded = [test for test in tests if "::" not in self.name(test)]
        for test in unloaded:
            self.report_unloaded(test)
        self.waiting = [test for test in tests if "::" in self.name(test)]
        if order.tests is not None or order.files is not None:
            self.narrow(unloaded)
        for test in self.waiting if order.plant else ():
            if self.name(test) == order.plant:
                setattr(test, test._testMethodName, session.run_planted)
        emit("collected", cases=[self.cases[id(test)] for test in self.waiting])
        self.waiting.reverse()

    def report_unloaded(self, test: Any) -> None:
        """Report the test that unittest makes up for a module that failed to load, or was skipped."""
        cause = _load_errors.get(test._testMethodName) or getattr(test, "_exception", None)
        if hasattr(test, "_exception"):
            self.session.broken(self.name(test), cause)
        else:
            emit("skipped_file", name=self.name(test), message=str(cause))

    def narrow(self, unloaded: list[Any]) -> None:
        if order.tests is not None:
            self.waiting = session.select([(self.name(test), test) for test in self.waiting])
            self.suite._tests = list(self.waiting)
        else:
            self.waiting = [t for t in self.waiting if self.name(t).partition("::")[0] in (order.files or ())]
            self.suite._tests = [*self.waiting, *unloaded]
        if order.plant and not self.waiting:  # with nothing to run, unittest would exit non-zero
            self.suite._tests = [unittest.FunctionTestCase(lambda: None)]

    def observe(self, hook: str, original: Any, test: Any, *details: Any) -> Any:
        if hook == "startTest" and id(test) in self.cases and "::" in self.name(test):
            self.begin(test)
        elif hook == "stopTest" and test is self.running:
            self.end()
        elif hook in _OUTCOMES and test is self.running:
            self.note(hook, details[-1] if details else None)
        elif hook in _OUTCOMES and type(test).__name__ == "_ErrorHolder":
            self.fixture_ended(hook, test.description, details[-1])
        return original(test, *details)

    def begin(self, test: Any) -> None:
        self.session.shared(self.name(test).partition("::")[0], self.idle_since)
        self.running, self.outcome, self.error = test, "passed", {}
        if self.waiting and self.waiting[-1] is test:
            self.waiting.pop()
        self.session.begin(self.name(test))

    def end(self) -> None:
        self.session.end(self.name(self.running), self.outcome, self.error)
        self.running, self.idle_since = None, now()

    def note(self, hook: str, detail: Any) -> None:
        if self.outcome != "failed" and not (hook == "addSubTest" and detail is None):
            self.outcome = _OUTCOMES[hook]
            self.error = (
                session.describe(detail[1]) if isinstance(detail, tuple) else {"message": str(detail or "")}
            )

    def fixture_ended(self, hook: str, description: str, detail: Any) -> None:
        """A class's or a module's set-up failed or skipped, and its tests will not start."""
        step, _, owner = description.rstrip(")").partition(" (")
        if not step.startswith("setUp"):
            module = owner if step.endswith("Module") else owner.rpartition(".")[0]
            if hook != "addSkip":
                self.session.failed = True
                self.session.broken(f"{_module_file(module)}::{step}", detail[1])
            return
        while self.waiting:
            kind_of = type(self.waiting[-1])
            if owner not in (kind_of.__module__, f"{kind_of.__module__}.{kind_of.__qualname__}"):
                break
            self.begin(self.waiting[-1])
            self.note(hook, detail)
            self.outcome = self.outcome.replace("failed", "error")
            self.end()
