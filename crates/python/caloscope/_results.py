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


@dataclass(frozen=True, repr=False)
class Report:
    """What a command found. It prints as that command's text."""

    #: As the command prints them with `--json`.
    figures: dict[str, Any]
    #: HTML with all plots; empty where there is none.
    page: str
    text: str

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str | None:
        # In a frame, so that the page's style stays out of the notebook.
        frame = f'<iframe srcdoc="{html.escape(self.page)}" width="100%" height="800" style="border: 0"></iframe>'
        return frame if self.page else None
