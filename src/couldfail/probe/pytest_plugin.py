"""Reports pytest's results, and applies the order's selection."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator
from typing import Any

import pytest

from . import forking, observing, session, tracing
from .order import emit, now, order

Wrapper = Generator[None, Any, None]
_NO_TESTS = ("conftest.py", "__init__.py")
_SEVERITY = ("passed", "xpassed", "skipped", "xfailed", "error", "failed")


def attach(config: Any) -> None:
    if not session.is_nested():
        plugin = Plugin()
        config.pluginmanager.register(plugin, "couldfail")
        config.add_cleanup(plugin.session.close)


def _name(node: Any) -> str:
    """The node's id, counted from the top of the tree."""
    _, separator, rest = node.nodeid.partition("::")
    return session.portable(order.relative(getattr(node, "path", None) or node.fspath) + separator + rest)


def _case(item: Any) -> tuple[str, str, int, str]:
    if hasattr(item, "dtest"):
        return _name(item), "", (item.dtest.lineno or 0) + 1, "<doctest>"
    return (_name(item), *session.definition(getattr(item, "function", None)))


def _is_there(target: str) -> bool:
    path, _, test = target.partition("::")
    if not os.path.exists(path):
        return "/" not in path and not path.endswith(".py")  # a module's name, under --pyargs
    if not test or os.path.isdir(path):
        return True
    with open(path, "rb") as stream:
        return test.partition("[")[0].rpartition("::")[2].encode() in stream.read()


class Plugin:
    def __init__(self) -> None:
        self.session = session.RunnerSession("pytest")
        self.names: dict[Any, str] = {}
        self.reports: list[Any] = []
        self.errors: list[dict[str, Any]] = []
        self.swallowed = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        if order.channel is not None and not order.collect_first:
            forking.serve_before_imports()
        if not order.as_is:
            early_config.known_args_namespace.no_cov = True
            early_config.known_args_namespace.cov_source = []
        outcome = yield
        if outcome.excinfo:
            error = outcome.excinfo[1]
            cause = getattr(error, "cause", None) or error.__cause__ or error
            self.session.announce()
            self.session.broken(order.relative(getattr(error, "path", "")), cause)
            self.session.finish()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        self.session.announce(is_worker=hasattr(config, "workerinput"))
        settings: dict[str, Any] = {"maxfail": 0, "continue_on_collection_errors": True}
        if not order.as_is:
            settings.update(benchmark_disable=True, durations=None, lf=False, stepwise=False)
        if order.tests is not None or order.channel is not None:
            settings.update(numprocesses=0, dist="no", tx=[], distload=False)
        if not order.as_is and not order.explain:
            settings.update(tbstyle="no", showlocals=False)
            pytest.Item._repr_failure_py = lambda *args, **kwargs: "failed"  # type: ignore[assignment]
        for name, value in settings.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        if order.edited:  # the command may name new tests, for want of which pytest would run none of the old
            config.args = [target for target in config.args if _is_there(target)] or config.args
        if order.adds_files and order.files:
            wanted = [file for file in order.files if file.endswith(".py") and not file.endswith(_NO_TESTS)]
            config.args = [os.path.join(order.tree, file) for file in wanted] or config.args
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        if order.files is None or collection_path.name == "__init__.py":
            return None
        path = order.relative(collection_path)
        is_needed = os.path.isabs(path) or any(f"{file}/".startswith(f"{path}/") for file in order.files)
        return None if is_needed else True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        report = (yield).get_result()
        if report.failed:
            call = getattr(report, "call", None)
            error = call.excinfo.value if call and call.excinfo else None
            self.session.broken(_name(collector), (error.__cause__ or error) if error else None)
        elif report.skipped:
            emit("skipped_file", name=_name(collector), message=str(report.longrepr[-1]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        found = list(items)
        yield
        self.names = {item: _name(item) for item in items}
        if dropped := [_name(item) for item in found if item not in self.names]:
            emit("deselected", names=dropped)
        if not order.collect_first:
            self._select(items)

    def _select(self, items: list[Any]) -> None:
        if order.tests is not None:
            chosen = session.select([(self.names[item], item) for item in items])
            if chosen or not order.plant or not items:
                items[:] = chosen
            else:  # with nothing to run, pytest would exit non-zero whatever the plant did
                del items[1:]
                items[0].add_marker(pytest.mark.skip(reason=session.PLANTED))
        for item in items if order.plant else ():
            if self.names[item] == order.plant:
                item.runtest = session.run_planted
        if forking.is_collected:
            emit("collected", names=[self.names[item] for item in items])
        else:
            emit("collected", cases=[_case(item) for item in items])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        if order.collect_first:
            from . import reusing

            reusing.serve_collected(lambda: self._run_selected(session))
        yield

    def _run_selected(self, run: Any) -> int:
        self._select(run.items)
        followers: list[Any] = [*run.items[1:], None]
        for item, following in zip(run.items, followers):
            # Before a repeat, the test's own fixtures must be torn down and its scopes kept.
            item.config.hook.pytest_runtest_protocol(
                item=item, nextitem=item.parent if following is item else following
            )
            if self.session.failed and order.stop_at_first:
                break
        emit("finish")
        with contextlib.suppress(Exception):
            run._setupstate.teardown_exact(None)
        return int(self.session.failed)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        name = self.names.get(item) or _name(item)
        self.reports, self.errors, self.swallowed = [], [], False
        self.session.begin(name)
        if (yield).excinfo:
            return  # pytest.exit, or an interrupt: the test did not end
        retried = any(report.outcome == "rerun" for report in self.reports)
        outcome = max(map(_outcome, self.reports), key=_SEVERITY.index, default="skipped")
        rewritten = self.swallowed and outcome == "passed" and not retried
        error = self.errors[0] if self.errors and (outcome != "passed" or rewritten) else {}
        self.session.end(
            name, "failed" if rewritten else outcome, error, rewritten=rewritten, retried=retried
        )
        if self.session.failed and order.stop_at_first:
            item.session.shouldfail = "stopping at the first failure"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        raised = call.excinfo
        outcome = yield
        raised = raised or call.excinfo  # a unittest failure arrives during the hook
        if raised:
            self.errors.append(session.describe(raised.value))
        if call.when == "call" and not outcome.excinfo:  # the last attempt counts, where tests are retried
            self.swallowed = bool(raised) and outcome.get_result().passed

    def pytest_warning_recorded(self, warning_message: Any) -> None:
        shown = warning_message
        observing.warned(shown.message, shown.category, shown.filename, shown.lineno)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        before, since = tracing.take(), now()
        yield
        self.session.shared(_name(request.node) if fixturedef.scope in ("class", "module") else "", since)
        tracing.restore(before)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> Wrapper:
        yield
        coverage = session.config.pluginmanager.getplugin("_cov")
        if getattr(getattr(coverage, "options", None), "cov_fail_under", None):
            emit("input", name="floor")
        self.session.finish()
        if forking.is_fork or self.session.hung:
            forking.leave(int(self.session.failed))


def _outcome(report: Any) -> str:
    if report.failed:
        return "failed" if report.when == "call" else "error"
    is_subtest = hasattr(report, "context")
    if hasattr(report, "wasxfail") and not is_subtest:
        return "xfailed" if report.skipped else "xpassed"
    return "skipped" if report.skipped and not is_subtest else "passed"
