"""Reports as one self-contained page each. No page holds a script."""

from pathlib import Path

import jinja2

from couldfail.reports.terminal import safe
from couldfail.words import count


def page(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return safe(environment.get_template(template).render(values, count=count))
