"""`sknn inspect`: show how annotated files are read."""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, field

from spacy.tokens import Doc

from ...doc.metadata import SOURCE_KEY
from ...formats.corpus import Corpus, FileReport
from ...views import plain
from ..console import progress
from ..inputs import blank_pipeline, open_corpus
from ..summary import KINDS, labelled_text, labels_of, listed, warn_of_unlike_tokens

_N_LABELS = 30
_N_NAMED_FILES = 3
_KEPT_TOKENS = 5000  # About this many are kept, to compare with the tokenizer's.


@dataclass
class Counts:
    """Running totals over a corpus."""

    n_docs: int = 0
    n_sentences: int = 0
    n_tokens: int = 0
    n_unlabelled: int = 0  # Tokens with no entity label, not even O.
    labels: dict[str, Counter[str]] = field(default_factory=lambda: {kind: Counter() for kind in KINDS})

    def add(self, doc: Doc) -> None:
        self.n_docs += 1
        self.n_sentences += 1 + sum(token.is_sent_start is True for token in doc[1:])
        self.n_tokens += len(doc)
        self.n_unlabelled += sum(not token.ent_iob for token in doc)
        for kind, counts in self.labels.items():
            counts.update(labels_of(doc, kind))


def run(args: Namespace) -> None:
    nlp = blank_pipeline(args.lang)
    corpus = open_corpus(args.files, nlp, args)
    counts = Counts()
    first: list[Doc] = []
    for doc in progress(corpus, "reading"):
        if len(first) < args.limit or counts.n_tokens < _KEPT_TOKENS:
            first.append(doc)
        counts.add(doc)
    if not first:
        raise ValueError(f"there are no sentences in {', '.join(args.files)}.")
    warn_of_unlike_tokens(first, nlp)
    for rows in *_file_rows(corpus.files), _count_rows(counts, corpus):
        _print_rows(rows)
    has_entities = counts.n_unlabelled < counts.n_tokens
    kind = "entities" if has_entities else next((kind for kind in KINDS if counts.labels[kind]), None)
    _print_rows([(_place(doc, corpus), labelled_text(doc, kind)) for doc in first[: args.limit]], end="")


def _file_rows(files: list[FileReport]) -> list[list[tuple[str, str]]]:
    """Return a table of the format and the reader's choices for each group of files that were read alike."""
    groups: dict[tuple, list[str]] = {}
    for file in files:
        groups.setdefault((("format", file.format), *file.choices.items()), []).append(file.name)
    tables = []
    for reading, names in groups.items():
        more = f", and {len(names) - _N_NAMED_FILES:,} more" if len(names) > _N_NAMED_FILES else ""
        tables.append([("file", ", ".join(names[:_N_NAMED_FILES]) + more), *reading])
    return tables


def _count_rows(counts: Counts, corpus: Corpus) -> list[tuple[str, str]]:
    """Return a table of the corpus's size, its labels, and what was skipped."""
    n_documents = sum(file.n_documents for file in corpus.files)
    rows = [
        ("documents", f"{n_documents:,}" if n_documents else "not marked"),
        ("sentences", f"{counts.n_sentences:,}"),
        ("tokens", f"{counts.n_tokens:,}"),
    ]
    labels = {kind: found for kind, found in counts.labels.items() if found}
    if labels.get("tags") == labels.get("parts of speech"):
        labels.pop("tags", None)
    rows += [(kind, f"{found.total():,}: {listed(found, _N_LABELS)}") for kind, found in labels.items()]
    if not labels:
        rows.append(("labels", "only O" if counts.n_unlabelled < counts.n_tokens else "none"))
    if 0 < counts.n_unlabelled < counts.n_tokens:
        rows.append(("unlabelled", f"{counts.n_unlabelled:,}, shown with ?"))
    for i, (reason, n) in enumerate(corpus.skipped.items()):
        rows.append(("" if i else "skipped or changed", f"{reason}: {n:,}"))
    return rows


def _place(doc: Doc, corpus: Corpus) -> str:
    """Format the line that a Doc was read from, with the file if there are several."""
    name, number = doc.user_data[SOURCE_KEY]
    return f"{name}:{number}" if len(corpus.files) > 1 else f"line {number}"


def _print_rows(rows: list[tuple[str, str]], end: str = "\n") -> None:
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        print(plain(f"{name:<{width}}  {value}"))
    print(end=end)
