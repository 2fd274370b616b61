"""Results as a notebook shows them."""

from __future__ import annotations

from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from spatialrisk.results.report import tables, words
from spatialrisk.results.report.lead import MEANINGS
from spatialrisk.results.report.summary import task_line


def render(template: str, record: Any, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("spatialrisk.results.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return pages.get_template(template).render(
        record=record, words=words, tables=tables, task_line=task_line, meanings=MEANINGS, **values
    )


def as_html(text: str) -> str:
    """The classes keep MathJax from reading the user's dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}</div>'


class Summarised:
    """A result whose printed summary is all that a notebook needs."""

    def _repr_html_(self) -> str:
        return as_html(f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>')
