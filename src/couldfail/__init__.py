"""Find out whether a green test suite could have been red. `couldfail.check` is the library's one call."""

__version__ = "0.1.0"

# Every hook call imports this file, so these are loaded on first use. Type checkers read `__init__.pyi`.
_MODULES = {
    "check": "couldfail.api.library",
    "Finding": "couldfail.core.model",
    "Level": "couldfail.core.model",
    "Report": "couldfail.core.model",
    "Verdict": "couldfail.core.model",
    "NotMeasured": "couldfail.core.errors",
    "UserError": "couldfail.core.errors",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'couldfail' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_MODULES[name]), name)
