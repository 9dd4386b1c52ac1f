"""Every example in the README and the manual runs, and every link in them leads somewhere."""

import inspect
import re
import runpy
from pathlib import Path

import pytest

import tfmini as tf

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """The page's Python blocks as one program, each line where it is in the page."""
    parts = re.split(r"^```python\n(.*?)^```$", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    return "".join("\n" + part if at % 2 else "\n" * part.count("\n") for at, part in enumerate(parts))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page).strip()], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    program = tmp_path / f"{page.stem}_examples.py"
    program.write_text(examples(page), encoding="utf-8")
    assert "tf" in runpy.run_path(str(program))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"(?:\]\(|src=\")(?!https?:|#)([^)\"#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))
    public = {name for name in dir(tf) if not name.startswith("_") and not inspect.ismodule(getattr(tf, name))}
    assert public - listed == set()
