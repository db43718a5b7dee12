"""report.html: the page's own views, styles and data in one file that fetches nothing."""

import base64
import hashlib
import html
import re
from collections.abc import Sequence
from importlib.resources import files

from pydantic_core import to_json

from engplvm.runtime.records import Record

SHOWN_PREDICTIONS = 1000

_LISTED_GAPS = 20
_STATIC = files(__package__) / "static"
_IMPORT = re.compile(r'^import [^;]* from "\./([\w-]+\.js)";\n', re.MULTILINE)
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src '{script_hash}';
 style-src '{style_hash}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · engplvm</title>
<style>{style}</style>
</head>
<body>
<header class="masthead"><span class="brand">engplvm</span><span>Report</span></header>
<main>
<h1>{title}</h1>
<noscript><p>{summary}</p><p>The figures need JavaScript.</p></noscript>
</main>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def render_report(
    views: Record,
    predictions_rows: list[Record] | None = None,
    *,
    predictions_total: int | None = None,
    notes: Sequence[str] = (),
    title: str | None = None,
) -> str:
    """`predictions_total` counts the predicted rows, if only the first of them are given.

    `notes` tell how those rows were read.
    """
    predictions = None
    if predictions_rows:
        rows = [_with_gaps_alone(row) for row in predictions_rows[:SHOWN_PREDICTIONS]]
        total = predictions_total or len(predictions_rows)
        predictions = {"rows": rows, "total": total, "notes": notes}
    data = to_json({"views": views, "predictions": predictions}, inf_nan_mode="null").decode()
    script = _joined("report.js", set())
    style = (_STATIC / "style.css").read_text("utf-8")
    return _PAGE.format(
        title=html.escape(title or "Results"),
        summary=html.escape(views["result"]["summary"]),
        data=data.replace("<", r"\u003c"),  # so that no text can close the element
        script=script,
        script_hash=_hash(script),
        style=style,
        style_hash=_hash(style),
    )


def _with_gaps_alone(row: Record) -> Record:
    """The values that were given are not shown, and would make a wide table's report huge."""
    gaps = [column for column, sd in row.get("values_sd", {}).items() if sd != 0][:_LISTED_GAPS]
    return row | {
        name: {column: by_column[column] for column in gaps if column in by_column}
        for name, by_column in row.items()
        if name.startswith("value")
    }


def _joined(name: str, seen: set[str]) -> str:
    """A module after all that it imports. They then share one scope, so names must not clash."""
    if name in seen:
        return ""
    seen.add(name)
    source = (_STATIC / "views" / name).read_text("utf-8")
    imported = [_joined(other, seen) for other in _IMPORT.findall(source)]
    return "".join([*imported, _IMPORT.sub("", source)])


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
