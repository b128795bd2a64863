"""HTML pages in one style. Each is one file that needs no network."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mkl_sop.support.files import write_text


def asset(name: str) -> Markup:
    """Return the text of a script or style sheet from the templates, to be put into a page unescaped."""
    return Markup((files("mkl_sop.report") / "templates" / name).read_text(encoding="utf-8"))


def script_hash(script: str) -> str:
    """Return the script's SHA-256 in base 64, by which a page's security policy lets only that script run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mkl_sop.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"asset": asset, "script_hash": script_hash}
    environment.filters["count"] = "{:,}".format
    return environment


def render(template: str, **values: Any) -> str:
    """Return the HTML of a Jinja template, filled with the values. Their text is escaped."""
    return _environment().get_template(template).render(**values)


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill a Jinja template with the values, and write the page to `path`."""
    write_text(path, render(template, **values))
