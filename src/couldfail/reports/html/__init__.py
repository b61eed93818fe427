"""Reports as one self-contained page each. No page holds a script."""

from pathlib import Path

import jinja2

from couldfail.core.redaction import redact
from couldfail.core.redaction.escapes import escape
from couldfail.core.words import count


def page(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            redact(value) if type(value) is str else value
        ),  # before it is turned into HTML
    )
    return escape(environment.get_template(template).render(values, count=count))
