"""The code and commands in the README and the manual run as written, and the API reference is complete."""

import ast
import dataclasses
import inspect
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
import spacy
from helpers import ROOT
from spacy.tokens.underscore import Underscore

from spacy_sknn import StructuredKNN, errors, read_corpus
from spacy_sknn.bulk import Report
from spacy_sknn.core import results
from spacy_sknn.features.sources import BUILT_IN
from spacy_sknn.formats.corpus import FileReport
from spacy_sknn.formats.records import Record
from spacy_sknn.model.teach.revise import Revision
from spacy_sknn.pipeline.component import SkNN
from spacy_sknn.pipeline.tokenizer import Tokenizer
from spacy_sknn.targets.registry import TARGETS
from spacy_sknn.views import Explanation, Graph


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    for folder in "corpus", "configs":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def rows(printed):
    """Return the words of each printed line."""
    return [line.split() for line in printed.splitlines()]


def test_the_readme_commands():
    """Run all but the steps that install, run these tests, or serve the page."""
    steps = [step for block in blocks("README.md", "sh") for step in block.strip().split(" && ")]
    ours = [step for step in steps if not re.search("venv|pip install|pytest|annotate", step)]
    printed = subprocess.check_output(" && ".join(ours), shell=True, text=True)
    entities = [row for row in rows(printed) if len(row) == 2 and row[1].startswith(("B-", "I-"))]
    assert entities == [["Brightwater", "B-ORG"], ["Bank", "I-ORG"], ["Wales", "B-LOC"]]
    assert "\nid,start,end,label,text,confidence,entity_id\nA17,14,19,LOC,Turin," in printed
    assert Path("output/model-best/sknn_pos/model").is_file()


def run_examples(page):
    """Run the page's Python blocks as one program, and return its variables."""
    variables = {}
    exec("\n".join(block for block in blocks(page, "python") if "en_core_web" not in block), variables)
    return variables


def test_the_readme_example(capsys):
    run_examples("README.md")
    *explained, (text, label, confidence) = rows(capsys.readouterr().out)
    labelled = [row[:2] for row in explained if row and row[0] in ("Take", "aspirin", "daily", ".")]
    assert labelled == [["Take", "O"], ["aspirin", "O"], ["daily", "O"], [".", "O"]]
    assert (text, label) == ("aspirin", "DRUG")
    assert 0.5 < float(confidence) <= 1


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("docs/training.md", "(Turin,) ('LOC', 'MISC', 'ORG', 'PER')\n"),
        ("docs/saving.md", "0\n"),
        (
            "docs/terms.md",
            f"{[('Folic Acid', 'D005492'), ('nitric oxide', 'D009569'), *[('NO', 'D009569')] * 2]}\n",
        ),
        ("docs/documents.md", "['Give', 'aspirin', '(100', 'mg', ')']\n"),
    ],
)
def test_examples_that_print_one_line(page, printed, capsys):
    run_examples(page)
    assert capsys.readouterr().out == printed


def test_the_parser_example(capsys):
    run_examples("docs/targets.md")
    first, second, heads = map(ast.literal_eval, capsys.readouterr().out.splitlines())
    assert [word for word, _, _ in first] == ["The", "river", "froze", "early", "."]
    assert first[0] == ("The", "det", "river")
    assert [relation for _, relation, _ in first].count("ROOT") == 1
    assert second[:2] == [("We", "nsubj", "crossed"), ("crossed", "ROOT", "crossed")]
    assert len(heads) == len(first) + len(second) == 11


def test_the_tokenizer_example(capsys):
    run_examples("docs/treebanks.md")
    printed = capsys.readouterr().out
    assert printed.splitlines()[0] == "['Is', 'co-codamol', 'safe', '?']"
    labelled = [row[:2] for row in rows(printed) if row and row[0] in ("co", "-", "codamol")]
    assert labelled == [["co", "B-word"], ["-", "I-word"], ["codamol", "L-word"]]


def test_the_teaching_examples(capsys):
    variables = run_examples("docs/teaching.md")
    printed = rows(capsys.readouterr().out)
    assert [row[:-1] for row in printed[:2]] == [["Maya", "Okafor", "PER"], ["Turin", "LOC"]]
    assert [token.label for token in variables["explanation"]] == [
        "B-PER", "L-PER", "O", "O", "O", "U-LOC", "O",
    ]  # fmt: skip
    assert variables["ids"] == [300, 301, 302, 303]
    n_pairs = sum(e.label_ == "PER" and len(e) == 2 for doc in variables["corpus"] for e in doc.ents)
    assert printed[-1] == [str(n_pairs)]
    assert variables["ner"].labels == ("LOC", "MISC", "ORG", "PER")


def test_the_guides_commands():
    steps = [step for block in blocks("docs/guide.md", "sh") for step in block.splitlines()]
    printed = subprocess.check_output(
        " && ".join(s for s in steps if "annotate" not in s), shell=True, text=True
    )
    assert [row for row in rows(printed) if len(row) == 2 and row[1].startswith("B-")] == [
        ["warfarin", "B-DRUG"]
    ]
    assert list(Path("packages").rglob("sknn_ner/model"))
    assert not list(Path("packages").rglob("*.examples"))


def test_the_extraction_examples(capsys):
    steps = [step for block in blocks("docs/extracting.md", "sh") for step in block.splitlines()]
    printed = subprocess.check_output(" && ".join(steps), shell=True, text=True)
    assert re.search(r"^007,51,56,LOC,Wales,[\d.]+,,East$", printed, re.M)
    assert [row["ward"] for row in run_examples("docs/extracting.md")["rows"]] == ["East", "East"]
    assert rows(capsys.readouterr().out)[-1] == ["007", "51", "56", "LOC", "Wales"]


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "corpus" / "README.md"]:
        for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / link if link else page
            assert target.exists(), (page.name, link)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def reference(title):
    """Return the section of the API reference with this title, with its subsections."""
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    heading = re.search(rf"^(#+) {re.escape(title)}\n", text, re.M)
    assert heading, f"docs/api.md has no section {title}"
    return re.split(rf"^#{{1,{len(heading[1])}}} ", text[heading.end() :], flags=re.M)[0]


def listed(title):
    """Return the code in the first column of a section's tables, which is what the section defines."""
    cells = re.findall(r"^\| (.*?) \|", reference(title), re.M)
    return {code for cell in cells for code in re.findall(r"`([^`]+)`", cell)}


def as_listed(name, member):
    """Return a member's name, with its arguments and their defaults if it is a function."""
    if not inspect.isfunction(member):
        return name
    parameters = inspect.signature(member).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "_")]
    return name + str(inspect.Signature(bare)).replace("'", '"')


def public_members(cls):
    """Return the public members that a class has from this package, inherited ones included."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("spacy_sknn.")]
    names = {name for base in ours for name in vars(base) if not name.startswith("_")}
    return {as_listed(name, getattr(cls, name)) for name in names}


@pytest.mark.parametrize("package", ["", ".formats", ".bulk", ".views"])
def test_the_reference_has_every_exported_name(package):
    module = import_module(f"spacy_sknn{package}")
    assert f"`{module.__name__}`" in reference("Functions")
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.isclass(member):
            assert listed(name)
        else:
            assert as_listed(name, member) in listed("Functions")


def test_the_reference_has_every_public_method():
    of_components = listed("Learning") | listed("Inspecting") | listed("spaCy's interface")
    assert of_components == public_members(SkNN) | {"__call__(doc)", "skipped"}
    own = {code for code in public_members(Tokenizer) if not hasattr(SkNN, code.partition("(")[0])}
    assert own <= listed("The tokenizer")
    constructor = as_listed("StructuredKNN", StructuredKNN.__init__)
    assert listed("StructuredKNN") == public_members(StructuredKNN) | {constructor}


def test_the_reference_has_every_factory_setting_and_feature_source():
    nlp = spacy.blank("en")
    settings = set()
    for target in TARGETS:
        assert f"`sknn_{target}`" in reference("Components")
        settings.update(nlp.get_factory_meta(f"sknn_{target}").default_config)
    assert listed("Settings") == settings
    assert listed("Feature sources") == {"lexical", *BUILT_IN}


@pytest.mark.parametrize(
    "cls",
    [*filter(dataclasses.is_dataclass, vars(results).values()), Revision, Record, Report, FileReport],
    ids=lambda cls: cls.__name__,
)
def test_the_reference_has_every_field_of_a_result_type(cls):
    fields = get_type_hints(cls)
    reasons = {f'"{reason}"' for reason in get_args(fields.get("reason"))}
    assert listed(cls.__name__) == {*fields, *reasons}


def test_the_reference_has_every_member_of_the_results_with_methods():
    corpus = read_corpus("corpus/dev.conll", spacy.blank("en").vocab)
    for result in Explanation([], "sknn_ner"), Graph((), {}), corpus:
        attributes = {name for name in vars(result) if not name.startswith("_")}
        assert listed(type(result).__name__) == attributes | public_members(type(result))


def test_the_reference_has_every_extension():
    spacy.blank("en").add_pipe("sknn_ner")
    tables = {"token": Underscore.token_extensions, "span": Underscore.span_extensions}
    tables["doc"] = Underscore.doc_extensions
    ours = {f"{owner}._.{name}" for owner in tables for name in tables[owner] if name.startswith("sknn_")}
    assert listed("Extensions") == ours


def test_the_reference_has_every_registered_function():
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "spacy_sknn").rglob("*.py"))
    assert listed("Registered functions") == set(re.findall(r'"(spacy_sknn\.\w+\.v\d+)"', sources))


def test_the_reference_has_every_error_class():
    classes = (cls for cls in vars(errors).values() if inspect.isclass(cls))
    raised = {cls.__name__ for cls in classes if issubclass(cls, ValueError | Warning)}
    assert listed("Errors") == raised | public_members(errors.Message)


@pytest.mark.parametrize("page", ["docs/how-it-works.md", "CONTRIBUTING.md"])
def test_the_paths_that_a_page_names_exist(page):
    for path in re.findall(r"`([\w./]+(?:/|\.py))`", (ROOT / page).read_text("utf-8")):
        assert (ROOT / "spacy_sknn" / path).exists() or (ROOT / path).exists(), path


def test_the_map_of_the_code_has_every_package():
    text = (ROOT / "docs" / "how-it-works.md").read_text("utf-8")
    for init in (ROOT / "spacy_sknn").glob("*/__init__.py"):
        assert f"`{init.parent.name}/`" in text
