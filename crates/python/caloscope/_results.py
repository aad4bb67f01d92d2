"""Results that show themselves in a notebook."""

import html
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Picture:
    """An event display."""

    title: str
    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(frozen=True)
class Report:
    """What `evaluate` found: its figures as `caloscope evaluate --json` prints them, and its page with all plots."""

    figures: dict[str, Any]
    page: str = field(repr=False)

    def _repr_html_(self) -> str:
        # In a frame, so that the page's style stays out of the notebook.
        return f'<iframe srcdoc="{html.escape(self.page)}" width="100%" height="800" style="border: 0"></iframe>'
