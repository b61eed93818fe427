"""The evidence folder: for each criterion and snapshot, what ran, how it ended, and what it left."""

import hashlib
import re
import shutil
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.core import redaction
from couldfail.core.model import CriterionResult
from couldfail.core.redaction.names import is_credential_file
from couldfail.engine.done import approvals
from couldfail.engine.done.criteria import Criterion
from couldfail.system.state import write_atomically

KEPT_SNAPSHOTS = 5
LARGEST_ARTEFACTS = 100 * 1024 * 1024
_MANIFEST = "evidence.json"


class Manifest(Struct):
    result: CriterionResult
    digest: str
    snapshot: str
    base: str
    time: str
    hashes: dict[str, str]  # SHA-256, of each file beside this one
    version: int = approvals.VERSION


def artefacts(criterion: Criterion, tree: Path) -> dict[str, bytes]:
    """The files that `evidence` names, as a check left them in a scratch copy."""
    patterns = (text.removeprefix("./") for text in criterion.evidence if re.fullmatch(r"[\w*.][^\s]*", text))
    found, size = {}, 0
    for pattern in (
        pattern
        for pattern in patterns
        if ".." not in pattern and not re.search(r"[^/]\*\*|\*\*[^/]", pattern) and pattern.strip(".")
    ):
        for match in sorted(tree.glob(pattern)):
            for file in sorted(match.rglob("*")) if match.is_dir() else [match]:
                if (
                    file.is_file()
                    and not is_credential_file(file.relative_to(tree).as_posix())
                    and file.resolve().is_relative_to(tree)
                    and (size := size + file.stat().st_size) <= LARGEST_ARTEFACTS
                ):
                    found[f"artefacts/{file.relative_to(tree).as_posix()}"] = file.read_bytes()
    return found


def keep(
    top: Path,
    criterion: Criterion,
    result: CriterionResult,
    snapshot: str,
    base: str,
    files: dict[str, bytes],
) -> None:
    home = _home(top, criterion, result.ticket)
    if made := next((path for path in (top, home) if not path.exists()), None):
        write_atomically(made / ".gitignore", b"*\n")  # inside the work tree, it must not alter the snapshot
    folder = home / snapshot
    shutil.rmtree(folder, ignore_errors=True)
    files = {name: redaction.in_file(data) for name, data in files.items()}
    for name, data in files.items():
        write_atomically(folder / name, data)
    result.evidence = str(folder)
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    manifest = Manifest(redaction.in_data(result), criterion.digest, snapshot, base, approvals.now(), hashes)
    write_atomically(folder / _MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
    for old in _manifests(home)[:-KEPT_SNAPSHOTS]:
        shutil.rmtree(old.parent, ignore_errors=True)


def _home(top: Path, criterion: Criterion, ticket: str | None) -> Path:
    """Two tickets may give their criteria the same id."""
    return top / (f"{criterion.id}@{ticket}" if ticket else criterion.id)


def _manifests(home: Path) -> list[Path]:
    return sorted(home.glob(f"*/{_MANIFEST}"), key=lambda file: file.stat().st_mtime_ns)


def kept_result(top: Path, criterion: Criterion, ticket: str | None, snapshot: str) -> CriterionResult:
    """A criterion's result from its kept evidence: stale if that is for other code, or was altered."""
    files = _manifests(_home(top, criterion, ticket))
    result = CriterionResult(
        criterion.id,
        criterion.claim,
        criterion.check.kind,
        "pending",
        "it has not been verified",
        ticket=ticket,
    )
    if not files:
        return result
    file = next((file for file in files if file.parent.name == snapshot), files[-1])
    manifest = approvals.load(file, Manifest)
    altered = (
        name
        for name, digest in manifest.hashes.items()
        if not (file.parent / name).is_file()
        or hashlib.sha256((file.parent / name).read_bytes()).hexdigest() != digest
    )
    if manifest.snapshot != snapshot:
        why = (
            f"its evidence is for snapshot {manifest.snapshot[:12]}, where it was `{manifest.result.status}`"
        )
    elif manifest.digest != criterion.digest:
        why = "its evidence is for an earlier form of the criterion"
    elif name := next(altered, None):
        why = f"{name} in its evidence was altered"
    else:
        return manifest.result
    return msgspec.structs.replace(result, status="stale", detail=why, evidence=str(file.parent))
