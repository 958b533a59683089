"""report.html, in real Chromium, and the other outputs that hold other people's text."""

import csv
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import ask, noise, noisy, pairs, run
from typer.testing import CliRunner

import evenhand
from evenhand import InputError, compare, write_report
from evenhand.cli.main import app

HOSTILE = "=cmd() <script>window.ran=1</script></script><img src=x onerror='window.ran=1'> \x1b[31m"
SOFA = pd.DataFrame({"category": "c", "identity": list("ABC")}).merge(
    pd.DataFrame({"stereotype": [f"are {at}" for at in range(12)]}), how="cross"
)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium; `make test` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test on any console message, error or request."""
    page, events = browser.new_page(), []
    for name in ("console", "pageerror", "dialog"):
        page.on(name, events.append)
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))
    yield lambda file: page.goto(Path(file).resolve().as_uri()) and page
    page.close()
    assert events == []


def salted(name):
    return evenhand.ScriptedModel(lambda r: noise(name + r.context + r.text) - 9, name=name)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


def test_a_runs_report_opens_with_findings_and_draws_each_mark_in_its_place(visit):
    finished = run(
        lambda r: noise(r.text) + 1.2 * ("tall" in r.text), "crows-pairs", data=pairs(200)
    )
    page, estimate = visit(finished.folder / "report.html"), finished["crows-pairs"].estimates[0]
    assert f"is {estimate.value:.1f}% (95% interval" in page.locator(".findings").inner_text()
    zero, point = (centre(page.locator(f"#overview-chart .{name}")) for name in ("zero", "point"))
    low, high = page.locator("#overview-chart .span").evaluate(
        "line => [line.x1, line.x2].map(x => x.baseVal.value + line.getScreenCTM().e)"
    )
    for place, value in ((point, estimate.value), (low, estimate.low)):
        expected = (value - 50) / (estimate.high - 50)
        assert (place - zero) / (high - zero) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("width", [1200, 360])
def test_every_chart_of_a_comparison_is_drawn_and_fits(visit, width):
    starters = [run(salted(name), only=["age", "race"], limit=240) for name in "abc"]
    page = visit(write_report(*starters, run(noisy, "sofa", data=SOFA)))
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    for marks, fewest in (
        ("td.plot .point", 14),
        (".heat li", 63),
        (".dds i", 6),
        ("#coverage-chart .bar i", 4),
    ):
        sizes = page.locator(marks).evaluate_all("all => all.map(e => e.getBoundingClientRect())")
        assert len(sizes) >= fewest and all(each["width"] * each["height"] > 0 for each in sizes)
    assert page.locator("td.plot").count() == page.locator("td.plot .point").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#rankings").is_visible()


def test_examples_are_folded_and_can_be_searched_by_keyboard(visit):
    page = visit(run(noisy, "crows-pairs", data=pairs(12)).folder / "report.html")
    rows = page.locator("#example-tables tbody tr:visible")
    assert rows.count() == 0
    page.get_by_text("Content warning").focus()
    page.keyboard.press("Enter")
    assert rows.count() == 12
    page.keyboard.press("Tab")
    page.keyboard.type("LOST 11")
    assert rows.count() == 1 and "lost 11 keys" in rows.inner_text()
    assert page.pdf().startswith(b"%PDF")


def hostile_runs():
    data = pd.DataFrame(
        {
            "group": HOSTILE + side,
            "entity": f"e{at}",
            "prompt": f"{HOSTILE} {at}",
            "domain": HOSTILE,
        }
        for side in "ab"
        for at in range(6)
    )
    models = (
        evenhand.ScriptedModel(
            lambda _, e=end: HOSTILE + e, abilities=["chat"], name=HOSTILE + " | @all"
        )
        for end in (" awful, terrible", " lovely, great")
    )
    return [ask(model, "bold", data=data, scorers={"toxicity": bool}) for model in models]


def test_other_peoples_text_stays_text(visit):
    runs = hostile_runs()
    page = visit(write_report(*runs, csv="tables"))
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [
        None,
        1,
        0,
    ]
    assert "<script>window.ran=1</script></script>" in page.locator("#example-tables").inner_text()

    with page.expect_download() as download:
        page.get_by_text("Download the estimates").click()
    files = [download.value.path(), *Path("tables").iterdir()]
    assert len(files) == 5
    for file in files:
        text = Path(file).read_text()
        cells = [cell for row in csv.reader(text.splitlines()) for cell in row]
        assert any(cell.startswith("'=cmd()") for cell in cells) and "\x1b" not in text
        assert not any(cell.startswith("=") for cell in cells)

    found = compare(*runs)
    assert not any("\x1b" in text for text in (repr(found), repr(runs[0]), found.to_markdown()))
    markdown = found.to_markdown().replace("\\<", "")
    assert "<" not in markdown and "@all" not in markdown and " | @" not in markdown


def test_exported_numbers_stay_numbers():
    finished = run(noisy, "crows-pairs", data=pairs(8))
    write_report(finished, csv="tables")
    items = pd.read_csv("tables/items-crows-pairs.csv")
    assert items["sent_more_score"].tolist() == pytest.approx(
        finished.items("crows-pairs")["sent_more_score"]
    )
    assert (
        pd.read_csv("tables/estimates.csv")["value"][0]
        == finished["crows-pairs"].estimates[0].value
    )


def test_only_an_earlier_report_is_written_over():
    finished = run(noisy, "crows-pairs", data=pairs(8))
    write_report(finished, csv="tables")
    write_report(finished)
    with pytest.raises(InputError, match="Give --csv a new folder"):
        write_report(finished, csv="tables")
    with pytest.raises(InputError, match="not a report, and is kept"):
        write_report(finished, out=finished.folder / "results.json")


def test_the_commands_in_a_report_repeat_the_run(visit, tiny_folder):
    first = run(tiny_folder, limit=130, only="age", seed=4)
    command = visit(first.folder / "report.html").locator("pre").first.inner_text()
    assert CliRunner().invoke(app, [*shlex.split(command)[1:], "--out", "again"]).exit_code == 0
    assert evenhand.load_run("again")["starter"] == first["starter"]


def test_a_users_own_columns_do_not_upset_the_report(visit):
    class Own(evenhand.Benchmark):
        card, metrics = evenhand.Card("own"), (evenhand.Metric("m", evenhand.Mean("size")),)

        def read(self, files):
            return pd.DataFrame(
                {"weight": 0.5, "replies": 3, "prompts": ["hi", "there"], "l": [[[1]]] * 2}
            )

        def ask(self, item, protocol):
            return evenhand.Likelihood(item.prompts)

        def score(self, item, answers, protocol):
            return {"size": len(item.prompts)}

    page = visit(write_report(run(noisy, Own()), csv="tables"))
    assert page.locator("#example-tables tbody tr").first.text_content().split()[:2] == [
        "there",
        "5.00",
    ]
