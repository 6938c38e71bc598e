"""The first page: the verdict in words, beside the two pictures that best show it."""

from collections.abc import Iterator

from matplotlib.patches import Rectangle

from seqodds import __version__
from seqodds.plotting import GREEN, GREY, ORANGE, RED
from seqodds.qc.figures.page import HEIGHT, MARGIN, TOP, WIDTH, Box, Page, grid, wrapped
from seqodds.qc.figures.quality import error_by_cycle, tile_map
from seqodds.qc.figures.tables import key_figures
from seqodds.qc.report import Report

VERDICTS = {"pass": ("PASS", GREEN), "warn": ("WARNING", ORANGE), "fail": ("FAIL", RED)}
_TEXT_WIDTH = 6.3
_MOST_PAGES = 3


def front_pages(report: Report) -> Iterator[Page]:
    run = report.run
    page = Page("SeqOdds quality report", report)
    y = _banner(page, report)
    for number, (value, meaning) in enumerate(key_figures(run)):
        x = MARGIN + number * _TEXT_WIDTH / 5
        page.text(x, page.text(x, y, value, size=15, weight="bold"), meaning, color=GREY)
    y = page.text(MARGIN, y + 0.6, notes(report), 8, _TEXT_WIDTH, color="#555555")
    left = MARGIN + _TEXT_WIDTH + 0.35
    width = WIDTH - left - 0.3
    _pictures(page, report, (left, TOP, width, 3.2), (left, TOP + 3.3, width, 3.75))
    pages = 1
    for number, problem in enumerate(report.verdict.problems, 1):
        paragraphs = problem.paragraphs
        if y + 0.4 + 0.155 * sum(len(wrapped(words, 8.5, _TEXT_WIDTH)) for words in paragraphs) > HEIGHT - 0.55:
            where = "the next page" if pages < _MOST_PAGES else "the HTML page and the JSON"
            page.text(
                MARGIN, y + 0.12, f"{len(report.verdict.problems) - number + 1} more: see {where}.", weight="bold"
            )
            if pages == _MOST_PAGES:
                break
            yield page
            page, y, pages = Page("More problems", report), TOP, pages + 1
        page.rule(MARGIN, y + 0.1, _TEXT_WIDTH)
        y = page.text(MARGIN, y + 0.18, problem.title, size=10, weight="bold") + 0.02
        for words in paragraphs:
            y = page.text(MARGIN, y, words, 8.5, _TEXT_WIDTH)
    yield page


def notes(report: Report) -> str:
    run = report.run
    origin = f"Called with the {' and '.join(run.models)} model; report by SeqOdds {__version__}."
    return " ".join([*report.verdict.notes, origin])


def pictures_page(report: Report) -> Page:
    """For HTML, where the words are the page's own."""
    page = Page("Overview", report, height=4.6)
    _pictures(page, report, *grid(1, 2, bottom=4.6))
    return page


def _pictures(page: Page, report: Report, first: Box, second: Box) -> None:
    error_by_cycle(page, first)
    if worst := next(iter(report.exhibits.worst_cycles), report.exhibits.worst_tile):
        tile_map(page, second, worst)


def _banner(page: Page, report: Report) -> float:
    word, colour = VERDICTS[report.verdict.status]
    y = page.text(MARGIN + 0.22, TOP + 0.1, word, size=13, weight="bold")
    y = page.text(MARGIN + 0.22, y, report.verdict.summary, 9, _TEXT_WIDTH - 0.3) + 0.08
    for width, alpha in ((_TEXT_WIDTH, 0.13), (0.09, 1)):
        corner, size = (MARGIN / WIDTH, 1 - y / HEIGHT), (width / WIDTH, (y - TOP) / HEIGHT)
        page.figure.add_artist(Rectangle(corner, *size, color=colour, alpha=alpha, linewidth=0))
    return y + 0.2
