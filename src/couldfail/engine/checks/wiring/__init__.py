"""Finds new code that only tests reach: nothing in the product registers it or calls it."""

import re
from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.errors import NotNeeded
from couldfail.core.model import Finding, Location
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.wiring import overrides, signs, uses
from couldfail.engine.checks.wiring.audience import is_found_by_a_framework
from couldfail.engine.checks.wiring.product import Product
from couldfail.languages.names import Definition, module_path, reader_of


def check(context: CheckContext) -> CheckOutput:
    change, product = context.change, Product(context.change)
    added = {file: own for file in change.with_role(Role.SOURCE) if (own := _new_definitions(change, file))}
    orphans = list(overrides.orphaned(product))
    if not added and not orphans:
        raise NotNeeded("no function, class or router was added")
    findings = [finding for file, own in added.items() for finding in _examine(product, file, own)]
    findings = [finding for finding in findings if not _is_generated(change.file(finding.path or ""))]
    total = sum(map(len, added.values()))
    return CheckOutput([*findings, *orphans], f"looked for the users of {count(total, 'new name')}")


def _new_definitions(change: Change, file: ChangedFile) -> list[Definition]:
    path, reader = file.path, reader_of(file.path)
    if not reader or not file.new or file.refusal or change.is_auxiliary(path):
        return []
    before = reader.definitions(file.old.path, file.old.data) if file.old else []
    if before is None:
        return []
    known = {(each.owner, each.name) for each in before}
    return [
        each
        for each in reader.definitions(path, file.new.data) or ()
        if (each.owner, each.name) not in known
        and (each.purpose or (each.kind != "value" and not each.owner))
        and not _has_moved(change, each.name)
    ]


def _has_moved(change: Change, name: str) -> bool:
    word = re.compile(rf"\b{re.escape(name)}\b")
    return any(
        file.old
        and name in file.old.text
        and word.search(file.old.text)
        and name.encode() not in file.data("new")
        for file in change.with_role(Role.SOURCE)
    )


def _is_generated(file: ChangedFile | None) -> bool:
    outline = file.outline("new") if file else None
    return bool(outline and outline.generated)


def _examine(product: Product, file: ChangedFile, added: list[Definition]) -> Iterator[Finding]:
    path, names = file.path, product.names(file.path)
    if not names or is_found_by_a_framework(product, path):
        return
    if not (file.old or names.is_program or uses.of_module(product, path)):
        main = max(added, key=lambda each: (not each.owner, bool(each.purpose), each.is_public))
        is_tested = product.elsewhere(module_path(path).name, Role.TEST)
        if is_tested and (sign := signs.of_module(product, path, main)):
            yield _finding(path, main, "no product code uses its file", sign)
        return
    for each in added:
        if (
            each.is_decorated
            or (each.is_default and names.is_program)
            or uses.of_definition(product, path, each)
        ):
            continue
        is_tested = product.elsewhere(module_path(path).name if each.is_default else each.name, Role.TEST)
        if is_tested and (sign := signs.of_definition(product, path, each, added)):
            yield _finding(path, each, "nothing registers or calls it", sign)


def _finding(path: str, definition: Definition, problem: str, sign: signs.Sign) -> Finding:
    return Finding(
        rule="never-wired",
        level=sign.level,
        path=path,
        line=definition.line,
        related=[Location(sign.place)] if sign.place and sign.place != path else [],
        subject=definition.name,
        message=f"only tests reach the new {definition.purpose or definition.kind} {definition.name}: "
        f"{problem}, though {sign.reason}",
        help="wire it in, and test it the way that a user reaches it",
    )
