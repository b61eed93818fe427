"""How one side of a change runs a linter: its settings, its flags, and the files that it looks at."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from couldfail.change.roles import Role
from couldfail.change.tooling import lint_settings
from couldfail.change.tooling.lint_settings import Setting
from couldfail.change.tooling.loosening import applies, is_exclusion
from couldfail.change.tooling.readers import reader_of
from couldfail.change.tooling.selection import covers, named_paths, options, selection
from couldfail.change.tooling.steps import Gates, GateStep
from couldfail.change.tooling.units import within
from couldfail.engine.runners.linter import Linter


@dataclass
class Setup:
    """A linter in one folder."""

    linter: Linter
    gates: Gates
    folder: str

    @cached_property
    def _stored(self) -> list[Setting]:
        paths = [within(self.folder, home) for home in self.linter.homes]
        found = (setting for path in paths for setting in lint_settings.read(path, self.gates.text(path)))
        return [setting for setting in found if setting.tool in (self.linter.name, self.linter.replaces)]

    @cached_property
    def settings(self) -> list[Setting]:
        """Those in its files, and those that the project's own command gives."""
        return self._stored + lint_settings.of_arguments(self.linter.name, self._args)

    @property
    def is_configured(self) -> bool:
        is_there = any(within(self.folder, home) in self.gates.paths for home in self.linter.marks)
        return is_there or bool(self._stored)

    @cached_property
    def steps(self) -> list[GateStep]:
        """The project's own commands that run it here. A search for its name spares parsing most scripts."""
        gates, name = self.gates, self.linter.name
        manifest = within(self.folder, "package.json")
        near = (
            path for path in gates.paths if "/" not in path or path.startswith(".git") or path == manifest
        )
        if not any(re.search(rf"\b{name}\b", gates.text(path)) for path in near if reader_of(path)):
            return []
        steps = [step for entry in gates.entries.values() for step in entry.live]
        steps += [
            step for unit in gates.units("npm", manifest, ()).values() for step in gates.steps(unit, "")
        ]
        names = [name, *(f"{name} {word}" for word in self.linter.subcommands)]
        return [s for s in steps if s.tool.name in names and s.folder == self.folder and not s.mask]

    @property
    def _args(self) -> Sequence[str]:
        return self.steps[0].tool.args if self.steps else ()

    @property
    def flags(self) -> tuple[str, ...]:
        """The flags of the project's own lint command that decide what is reported."""
        carried, flags = self.linter.carried.split(), []
        for flag, value in options(self._args):
            if any(re.fullmatch(pattern, f"{flag}=") for pattern in carried if pattern.endswith("=")):
                flags += [flag, value] if "$" not in value else []
            elif any(re.fullmatch(pattern, flag) for pattern in carried):
                flags.append(flag)
        return tuple(flags)

    @property
    def leading_args(self) -> Sequence[str]:
        if not self.linter.leading_args:
            return ()
        commands = [step.tool.args for step in self.steps]
        return self.linter.leading_args(lambda name: self.gates.text(within(self.folder, name)), commands)

    @property
    def fails_on_warnings(self) -> bool:
        words = [arg for step in self.steps for arg in step.tool.args]
        words += [f"{setting.key}={setting.value}" for setting in self._stored]
        return bool(self.linter.strict_flags and re.search(self.linter.strict_flags, " ".join(words)))

    @cached_property
    def _scope(self) -> list[str]:
        """The files, folders, globs or modules that the settings tell the linter to look at."""
        return [setting.value for setting in self.settings if setting.key in self.linter.scope_keys]

    @cached_property
    def places(self) -> list[str] | None:
        """The arguments that make it check the project whole. None if it is to be given files instead."""
        if self.linter.is_whole:
            return []
        if self.linter.kind != "type":
            return None
        named = self._resolved(word for step in self.steps for word in named_paths(step))
        return named or ([] if self.linter.finds_files else self._resolved(self._scope) or None)

    def _resolved(self, words: Iterable[str]) -> list[str]:
        """The files and folders that these paths, globs or names of modules stand for."""
        paths = [path for path in self.gates.paths if path.endswith(self.linter.suffixes)]
        found: list[str] = []
        for word in words:
            module = word.replace(".", "/")
            forms = (word, module, f"{module}.py", f"src/{module}", f"src/{module}.py")
            for place in (within(self.folder, form) for form in forms):
                if inside := [path for path in paths if covers(place, path)]:
                    found += inside if "*" in place else [posixpath.normpath(place)]
                    break
        return list(dict.fromkeys(found))

    def sees(self, paths: Sequence[str]) -> list[str]:
        """The files that the linter would look at. We name files to it, which overrides its own choice."""
        chosen = [selection(step, [*paths, *self.gates.paths]).files for step in self.steps]
        if chosen and None not in chosen:
            paths = [path for path in paths if any(path in (files or ()) for files in chosen)]
        elif self._scope:
            places = [*(within(self.folder, word) for word in self._scope), *self._resolved(self._scope)]
            paths = [path for path in paths if any(covers(within("", place), path) for place in places)]
        return self.counts(paths)

    def counts(self, paths: Iterable[str]) -> list[str]:
        """The files in which a complaint counts. With nothing to go by, tests are linted but not held to types."""
        exclusions = [setting for setting in self.settings if is_exclusion(setting)]
        is_any = self.linter.kind == "lint" or self._scope or (self.steps and self.places is not None)
        return [
            path
            for path in paths
            if (is_any or self.gates.change.role(path) is Role.SOURCE)
            and not any(applies(setting, path) for setting in exclusions)
        ]

    def checks_all_of(self, path: str) -> bool:
        """Whether it checks the types of a file's code even where that has no annotations."""
        is_thorough = any(s.key in self.linter.thorough_keys and s.value == "true" for s in self.settings)
        return self.linter.kind == "type" and (is_thorough or not path.endswith(self.linter.lax_suffixes))
