"""The report as a PDF and as a self-contained HTML page. Each page is built once for both."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import chain

from matplotlib.figure import Figure
from matplotlib.image import imsave

from seqodds.outputs import PathLike, atomic_folder
from seqodds.plotting import style, write_pdf
from seqodds.qc.figures import control, front, model, quality
from seqodds.qc.figures.page import Page
from seqodds.qc.figures.tables import key_figures, sites_table
from seqodds.qc.report import Report
from seqodds.tables import text_output

_FIGURE_DPI = 300
_CSS = """
body { font: 15px/1.45 "DejaVu Sans", Verdana, sans-serif; color: #222; background: #fff; max-width: 1150px;
       margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere }
.verdict { border-left: 9px solid; padding: .6em 1em; background: #f5f5f5 }
.figures { display: flex; flex-wrap: wrap; gap: 1em 3em; margin: 1em 0; color: #555 }
.figures b { display: block; font-size: 1.7em; color: #222 }
li { margin: .7em 0 } nav a { margin-right: 1.2em } section { border-top: 1px solid #ddd; margin-top: 1em }
svg { width: 100%; height: auto }
"""


def write_documents(report: Report, pdf: PathLike | None = None, html: PathLike | None = None) -> None:
    sections: list[tuple[str, str]] = []

    def figures() -> Iterator[Figure]:
        if pdf:
            yield from (page.figure for page in front.front_pages(report))
        if html:
            sections.append(_section(front.pictures_page(report)))
        for page in pages(report):
            yield page.figure
            if html:
                sections.append(_section(page))

    if pdf:
        write_pdf(pdf, figures(), f"SeqOdds quality report: {report.name}")
    else:
        with style():
            for _ in figures():
                pass
    if html:
        with text_output(html) as handle:
            handle.write(_html(report, sections))


def write_figures(report: Report, folder: PathLike) -> None:
    """Save each figure of the report by itself, as a PNG named for its page and its title."""
    with style(), atomic_folder(folder) as partial:
        for page in chain([front.pictures_page(report)], pages(report)):
            seen: Counter[str] = Counter()
            for title, pixels in page.pictures(_FIGURE_DPI):
                name = re.sub(r"[^a-z0-9]+", "-", f"{page.heading} {title}".lower()).strip("-")
                seen[name] += 1
                path = partial / (f"{name}-{seen[name]}.png" if seen[name] > 1 else f"{name}.png")
                imsave(path, pixels, dpi=_FIGURE_DPI)


def pages(report: Report) -> Iterator[Page]:
    """Those that follow the verdict."""
    yield quality.cycles_page(report)
    yield quality.tiles_page(report)
    if specimen := report.exhibits.specimen:
        for page in (model.reads_page, model.crosstalk_page, model.chemistry_page):
            yield page(report, specimen)
    if known := report.run.control:
        yield control.control_page(report, known)
        if known.accuracy.sites and sites_table(report.run, 6)[1:]:
            yield control.sites_page(report, known.accuracy.sites)


def _section(page: Page) -> tuple[str, str]:
    text = io.StringIO()
    page.figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    # Groups are numbered afresh in each figure, and a page must not use an id twice.
    return page.heading, re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])


def _html(report: Report, sections: list[tuple[str, str]]) -> str:
    word, colour = front.VERDICTS[report.verdict.status]
    title = escape(f"SeqOdds quality report: {report.name}")
    return "\n".join(
        [
            f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{title}</title>',
            f'<meta name="viewport" content="width=device-width"><style>{_CSS}</style></head><body><h1>{title}</h1>',
            f'<p class="verdict" style="border-color: {colour}"><b>{word}</b><br>{escape(report.verdict.summary)}</p>',
            '<div class="figures">',
            *(f"<div><b>{value}</b> {meaning}</div>" for value, meaning in key_figures(report.run)),
            f"</div><p>{escape(front.notes(report))}</p><ol>",
            *(
                f"<li><b>{escape(each.title)}</b><br>{'<br>'.join(map(escape, each.paragraphs))}</li>"
                for each in report.verdict.problems
            ),
            "</ol><nav>",
            *(f'<a href="#part-{number}">{heading}</a>' for number, (heading, _) in enumerate(sections)),
            "</nav>",
            *(
                f'<section id="part-{number}" aria-label="{heading}">{svg}</section>'
                for number, (heading, svg) in enumerate(sections)
            ),
            "</body></html>\n",
        ]
    )
