"""The part of report.html that is ours; pytest-html supplies the page around it."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from listcount.report import details, grids
from listcount.report.figures import Drawn
from listcount.run.results import Results


def render(results: Results, figures: list[Drawn]) -> str:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["number"] = lambda value: "–" if value is None else f"{value:z.2f}"
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    anchors = {row.name: f"claim-{at}" for at, row in enumerate(results.rows)}
    templates.globals |= {"results": results, "marks": grids.MARKS, "anchors": anchors, "details": details}
    parts = {"grids": grids.grids(results), "unrun": grids.unrun(results), "figures": figures}
    return templates.get_template("page.html").render(**parts)
