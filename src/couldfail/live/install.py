"""Plans an install or an uninstall, so that it can be shown before anything is written."""

import contextlib
import difflib
from pathlib import Path

from couldfail.clients import NAMES, settings
from couldfail.clients.documents import Document
from couldfail.live import policy as policies
from couldfail.live import wiring
from couldfail.live.freeze import locks
from couldfail.live.policy import Policy
from couldfail.live.wiring import Receipt
from couldfail.record.places import Place


class Plan:
    def __init__(self, place: Place, policy: Policy) -> None:
        self.place, self.policy, self.root = place, policy, Path(place.root)
        self._documents: dict[str, Document] = {}
        self._own_files = {each["file"] for each in policy.installs if each["is_new"]}

    def _open(self, client: str, file: Path, tree: str | None) -> tuple[Document, Receipt]:
        if str(file) not in self._documents:
            self._documents[str(file)] = Document(file)
        document = self._documents[str(file)]
        receipt = next((each for each in self.policy.installs if each["file"] == str(file)), None)
        if receipt is None:
            receipt = {"client": client, "file": str(file), "tree": tree, "command": None, "events": []}
            receipt |= {"added": [], "made": [], "is_new": not document.exists}
            self.policy.installs.append(receipt)
        return document, receipt

    def install(self, client: str, *, for_user: bool) -> None:
        file = settings.of(client).hook_file(self.root, for_user=for_user)
        document, receipt = self._open(client, file, None if for_user else self.place.root)
        receipt["command"] = wiring.command(client, self.place.data)
        groups = wiring.hook_groups(client, receipt["command"])
        receipt["events"] = list(groups)
        wiring.add_hooks(document, groups, receipt)
        # The policy is the repository's, so the locks of its other clients and worktrees follow it.
        trees = {(each["client"], each["tree"] or self.place.root) for each in self.policy.installs}
        for name, tree in sorted(trees):
            if Path(tree).is_dir():
                self._lock(name, tree)

    def _lock(self, client: str, tree: str) -> None:
        earlier = [each for each in self.policy.installs if (each["client"], each["tree"]) == (client, tree)]
        opened = [self._open(client, Path(each["file"]), tree) for each in earlier]
        for document, receipt in opened:
            wiring.remove_additions(document, receipt)
        if self.policy.freeze:
            for addition in settings.of(client).locks(Path(tree), locks.of(tree, self.policy)):
                document, receipt = self._open(client, addition.file, tree)
                wiring.add(document, addition, receipt)
        for document, receipt in opened:
            wiring.remove_empty(document, receipt)

    def uninstall(self, client: str | None, *, for_user: bool) -> None:
        for name in [client] if client else NAMES:
            own = [
                each for each in self.policy.installs if each["client"] == name and (each["tree"] or for_user)
            ]
            files = [Path(each["file"]) for each in own]
            usual = settings.of(name).hook_file(self.root, for_user=for_user)
            is_there = usual.is_file() and b"couldfail" in usual.read_bytes()
            for file in dict.fromkeys([*files, *([usual] if is_there else [])]):
                document, receipt = self._open(name, file, None)
                receipt["is_lost"] = file not in files  # another repository, or another machine, installed it
                wiring.remove_hooks(document, receipt)
                wiring.remove_additions(document, receipt)
                wiring.remove_empty(document, receipt)
                self.policy.installs.remove(receipt)
        if not self.policy.installs:
            self.policy = Policy()

    def _goes(self, document: Document) -> bool:
        is_ours = str(document.file) in self._own_files or not document.exists
        return is_ours and not document.rendered().strip("{} \r\n")

    @property
    def _edited(self) -> list[Document]:
        return [
            d for d in self._documents.values() if (d.exists if self._goes(d) else d.rendered() != d.text)
        ]

    def diff(self) -> str:
        """With no context, which might show a secret of the user's."""
        return "\n".join(
            line
            for document in self._edited
            for line in difflib.unified_diff(
                document.text.splitlines(),
                [] if self._goes(document) else document.rendered().splitlines(),
                tofile=str(document.file),
                n=0,
                lineterm="",
            )
            if not line.startswith(("@@", "--- "))
        )

    def carry_out(self) -> None:
        """The policy goes first: a running session compares changed settings with it."""
        before = policies.load(self.place.folder)
        policies.save(self.place.folder, self.policy)
        try:
            for document in self._edited:
                if self._goes(document):
                    document.file.unlink()
                    with contextlib.suppress(OSError):
                        document.file.parent.rmdir()
                else:
                    document.write()
        except OSError:
            policies.save(self.place.folder, before)
            raise
