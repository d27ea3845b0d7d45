"""The code and commands in the README and the manual run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    for folder in "corpus", "configs":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def test_the_readme_commands():
    """All but installing and running these tests, which `.ci/run` does, and serving the page."""
    steps = [step for block in blocks("README.md", "sh") for step in block.strip().split(" && ")]
    ours = [step for step in steps if not re.search("venv|pip install|pytest|annotate", step)]
    printed = subprocess.check_output(" && ".join(ours), shell=True, text=True)
    assert re.search(r"Wales\s+B-LOC", printed)
    assert Path("output/model-best/sknn_pos/model").is_file()


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "aspirin DRUG"),
        ("docs/training.md", "('LOC', 'MISC', 'ORG', 'PER')"),
        ("docs/targets.md", "'ROOT'"),
        ("docs/treebanks.md", "'co-codamol', 'safe'"),
        ("docs/teaching.md", "U-LOC"),
        ("docs/saving.md", "0\n"),
    ],
)
def test_the_python_examples(page, printed, capsys):
    exec("\n".join(block for block in blocks(page, "python") if "en_core_web" not in block), {})
    assert printed in capsys.readouterr().out


def test_the_guides_commands():
    steps = [step for block in blocks("docs/guide.md", "sh") for step in block.splitlines()]
    printed = subprocess.check_output(
        " && ".join(s for s in steps if "annotate" not in s), shell=True, text=True
    )
    assert re.search(r"warfarin\s+B-DRUG", printed)
    assert list(Path("packages").rglob("sknn_ner/model")) and not list(Path("packages").rglob("*.examples"))


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "corpus" / "README.md"]:
        for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / link if link else page
            assert target.exists(), (page.name, link)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
