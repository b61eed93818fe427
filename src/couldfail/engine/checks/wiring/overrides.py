"""Finds the overrides that a change left behind, when it renamed or removed the base class's method."""

import re
from collections.abc import Iterator

from couldfail.change.roles import Role
from couldfail.core.model import Finding, Level, Location
from couldfail.engine.checks.wiring import uses
from couldfail.engine.checks.wiring.product import Product
from couldfail.languages.names import Definition, reader_of


def orphaned(product: Product) -> Iterator[Finding]:
    for home, gone in _lost_methods(product):
        for path in product.holding(gone.name):
            names = product.names(path)
            for each in names.definitions if names else ():
                derives = rf"\bclass {each.owner}\b[^:{{]*\b{gone.owner}\b"
                is_override = each.name == gone.name and each.owner and re.search(derives, product.text(path))
                if is_override and not uses.of_definition(product, path, each):
                    yield Finding(
                        rule="never-wired",
                        level=Level.WARNING,
                        path=path,
                        line=each.line,
                        related=[Location(home)] if home != path else [],
                        subject=f"{each.owner}.{each.name}",
                        message=f"nothing calls {each.owner}.{each.name}() any more: "
                        f"it overrode {gone.owner}.{gone.name}(), which is gone",
                        help="rename or remove it too, and test it through the base class",
                    )


def _lost_methods(product: Product) -> Iterator[tuple[str, Definition]]:
    """Those that a class which is still there used to call itself."""
    for file in product.change.with_role(Role.SOURCE):
        if not (file.old and file.new and not file.refusal and (reader := reader_of(file.path))):
            continue
        before, after = (reader.definitions(file.path, each.data) or [] for each in (file.old, file.new))
        kept = {(each.owner, each.name) for each in after}
        for each in before:
            is_lost = ("", each.owner) in kept and (each.owner, each.name) not in kept
            if is_lost and re.search(rf"\b(self|this|cls)\.{re.escape(each.name)}\b", file.old.text):
                yield file.path, each
