"""Any report as JSON."""

import json

import msgspec

from couldfail.core import redaction
from couldfail.core.redaction.escapes import escape_json


def render(report: object) -> str:
    # msgspec refuses the surrogates that stand for a file name's non-UTF-8 bytes.
    return escape_json(json.dumps(redaction.in_data(msgspec.to_builtins(report)), indent=2))
