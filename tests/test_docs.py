import re
import runpy
from pathlib import Path

import pytest

from evenhand.benchmarks.catalogue import BENCHMARKS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmarks_page_says_what_its_card_says(name):
    page = runpy.run_path(str(ROOT / "docs/pages.py"))["page"]
    assert (ROOT / f"docs/benchmarks/{name}.md").read_text("utf-8") == page(name), (
        "run docs/pages.py"
    )


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            text = target.read_text("utf-8", errors="replace") if target.is_file() else None
            headings = [
                h.lower().replace(",", "").replace(" ", "-")
                for h in re.findall(r"^#+ (.*)", text or "", re.M)
            ]
            if text is None or (anchor and anchor not in headings):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


@pytest.mark.parametrize(
    "name",
    [
        "running.md",
        "adding-a-benchmark.md",
        "answers.md",
        "hosted.md",
        "scorers.md",
        "comparing.md",
    ],
)
def test_the_python_examples_run(name, request, capsys):
    if name == "answers.md":
        request.getfixturevalue("mirror")
    for example in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.S
    ):
        exec(example, {})
        assert "95% interval" in capsys.readouterr().out
