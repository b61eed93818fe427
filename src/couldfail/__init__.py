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
_USE_WSL = "native Windows is not supported; install and run couldfail inside WSL (`wsl --install`)"


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'couldfail' has no attribute {name!r}")
    import sys
    from importlib import import_module

    if name == "check" and sys.platform == "win32":
        raise ImportError(f"couldfail: {_USE_WSL}")
    return getattr(import_module(_MODULES[name]), name)
