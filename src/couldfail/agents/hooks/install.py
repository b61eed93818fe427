"""Plans an install or an uninstall, so that it can be shown before anything is written."""

import contextlib
import copy
import fcntl
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from couldfail.agents.clients import names_with_hooks, settings
from couldfail.agents.clients.documents import Document
from couldfail.agents.hooks import hook_settings, skill
from couldfail.agents.hooks import policy as policies
from couldfail.agents.hooks.freeze import locks
from couldfail.agents.hooks.hook_settings import Receipt
from couldfail.agents.hooks.policy import Policy
from couldfail.core.errors import UserError
from couldfail.system import private
from couldfail.system.repo_paths import RepoPaths


class Plan:
    """Pending edits. Change `policy`, call `install` or `uninstall`, show `diff`, and then `carry_out`."""

    def __init__(self, repo: RepoPaths) -> None:
        self.repo, self.root = repo, Path(repo.root)
        self._before = policies.load(repo.folder)
        self.policy = copy.deepcopy(self._before)
        self._documents: dict[str, Document] = {}
        self._removals: list[Receipt] = []
        unfinished, self.policy.removals = self.policy.removals, []
        self._receipts = {each["file"]: each for each in (*unfinished, *self.policy.installs)}
        for receipt in unfinished:
            self._remove(receipt)

    def _document(self, client: str, file: str) -> Document:
        if file not in self._documents:
            self._documents[file] = settings.document(client, file)
        return self._documents[file]

    def _open(self, client: str, file: Path, tree: str | None) -> tuple[Document, Receipt]:
        document = self._document(client, str(file))
        receipt = next((each for each in self.policy.installs if each["file"] == str(file)), None)
        if receipt is None:
            receipt = {"client": client, "file": str(file), "tree": tree, "command": None, "events": []}
            receipt |= {"added": [], "made": [], "is_new": self._text(document) is None}
            if (blank := self._text(document)) is not None and not blank.strip("\ufeff \t\r\n"):
                receipt["blank"] = blank
            self.policy.installs.append(receipt)
        return document, receipt

    def _remove(self, receipt: Receipt) -> None:
        """Take out all that a receipt lists."""
        self._removals.append(copy.deepcopy(receipt))
        document = self._document(receipt["client"], receipt["file"])
        if receipt["events"]:
            hook_settings.remove_hooks(document, receipt)
        hook_settings.remove_additions(document, receipt)
        hook_settings.remove_empty(document, receipt)

    def install(self, client: str, *, for_user: bool) -> None:
        file = settings.for_client(client).hook_file(self.root, for_user=for_user)
        document, receipt = self._open(client, file, None if for_user else self.repo.root)
        receipt["command"] = hook_settings.command(client, self.repo.data)
        items = hook_settings.hook_items(client, receipt["command"])
        hook_settings.add_hooks(document, items, receipt)
        receipt["events"] = list(items)
        # The policy is the repository's, so the locks of its other clients and worktrees follow it.
        trees = {(each["client"], each["tree"] or self.repo.root) for each in self.policy.installs}
        for name, tree in sorted(trees):
            if Path(tree).is_dir():
                self._lock(name, tree)

    def set_skill(self, client: str, is_wanted: bool | None, *, for_user: bool) -> None:
        """None keeps an earlier choice, and renews the skill's text."""
        new = skill.receipt(client, self.root, for_user=for_user)
        same = [
            each for each in self.policy.skills if (each["client"], each["tree"]) == (client, new["tree"])
        ]
        is_kept = bool(same) if is_wanted is None else is_wanted
        if same != [new] * is_kept:
            self.policy.skills = [each for each in self.policy.skills if each not in same] + [new] * is_kept

    @cached_property
    def _skill_edits(self) -> dict[Path, bytes | None]:
        return skill.edits(self._before.skills, self.policy.skills)

    def _lock(self, client: str, tree: str) -> None:
        wanted = []
        if self.policy.freeze:
            wanted = list(settings.for_client(client).locks(Path(tree), locks.choose(tree, self.policy)))
        for receipt in [e for e in self.policy.installs if (e["client"], e["tree"]) == (client, tree)]:
            if lifted := hook_settings.unwanted(receipt, wanted):
                self._remove(receipt | {"added": lifted, "events": []})
                document = self._document(receipt["client"], receipt["file"])
                receipt["added"] = [each for each in receipt["added"] if each not in lifted]
                receipt["made"] = [keys for keys in receipt["made"] if document.get(*keys) is not None]
        for addition in wanted:
            document, receipt = self._open(client, addition.file, tree)
            hook_settings.add(document, addition, receipt)

    def uninstall(self, client: str | None, *, for_user: bool) -> None:
        for name in [client] if client else names_with_hooks():
            own = [
                each for each in self.policy.installs if each["client"] == name and (each["tree"] or for_user)
            ]
            usual = settings.for_client(name).hook_file(self.root, for_user=for_user)
            is_there = usual.is_file() and b"couldfail" in usual.read_bytes()
            if is_there and all(each["file"] != str(usual) for each in own):
                _, found = self._open(name, usual, None)  # another repository or machine installed it
                found |= {"is_lost": True, "events": list(settings.for_client(name).EVENTS)}
                own.append(found)
            for receipt in own:
                self.policy.installs.remove(receipt)
                self._remove(receipt)
            self.policy.skills = [
                each
                for each in self.policy.skills
                if each["client"] != name or not (each["tree"] or for_user)
            ]
        if not self.policy.installs:
            self.policy = Policy()

    def _text(self, document: Document) -> str | None:
        """What a file will hold, or None if it will not exist."""
        receipt = self._receipts.get(str(document.file), {})
        if not document.data and not document.exists:
            return None
        text = document.rendered()
        if text.strip("\ufeff{} \t\r\n"):
            return text
        return None if receipt.get("is_new") else str(receipt.get("blank", text))

    def _edits(self) -> list[tuple[Document, str | None]]:
        texts = ((document, self._text(document)) for document in self._documents.values())
        return [(each, text) for each, text in texts if text != (each.text if each.exists else None)]

    def diff(self) -> str:
        lines = [line for document, _ in self._edits() for line in (f"{document.file}:", *document.changes())]
        for file, data in self._skill_edits.items():
            lines += [f"{file}:", f"{'+' if data else '-'} the couldfail skill"]
        return "\n".join(lines)

    @property
    def changes_policy(self) -> bool:
        return vars(self.policy) != vars(self._before)

    def carry_out(self) -> None:
        """Write the files. The policy is saved first, as a running session compares changed settings with it.

        Until the files are written it also lists what is being taken out of them, so that the next
        install or uninstall can finish after a kill.
        """
        edits, folder = self._edits(), self.repo.folder
        with _one_at_a_time(self.repo.data):
            if vars(policies.load(folder)) != vars(self._before):
                raise _changed_meanwhile("This repository's install")
            unfinished = copy.copy(self.policy)
            unfinished.removals = self._removals
            unfinished.skills = [*self._before.skills, *self.policy.skills]
            policies.save(folder, unfinished)
            try:
                self._stage(edits)
            except (OSError, UserError):
                for document, _ in edits:
                    document.unstage()
                policies.save(folder, self._before)
                raise
            for document, text in edits:
                if text is not None:
                    document.commit()
            for document in self._documents.values():
                document.unstage()
                if self._text(document) is None:
                    document.remove()
            for file, data in self._skill_edits.items():
                skill.write(file, data)
            policies.save(folder, self.policy)

    def _stage(self, edits: list[tuple[Document, str | None]]) -> None:
        """Do all that may fail before any file is replaced."""
        for document, text in edits:
            if text is not None:
                document.stage(text)
        if stale := next((each for each in self._documents.values() if each.is_stale()), None):
            raise _changed_meanwhile(str(stale.file))


def _changed_meanwhile(what: str) -> UserError:
    return UserError("settings-changed", f"{what} changed meanwhile, so nothing was written; run this again")


@contextlib.contextmanager
def _one_at_a_time(data: str) -> Iterator[None]:
    """Wait for other installs, as those in two repositories may share the user's settings file."""
    private.make_folder(data)
    with open(os.path.join(data, "install.lock"), "w", opener=private.opener) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
