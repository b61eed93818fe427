"""Any report as JSON."""

import json

import msgspec


def render(report: object) -> str:
    # msgspec refuses the surrogates that stand for a file name's non-UTF-8 bytes.
    return json.dumps(msgspec.to_builtins(report), indent=2)
