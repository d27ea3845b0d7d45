"""The command line. It imports nothing heavy, so that --help and a typing mistake answer at once."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ..targets.registry import TARGETS
from . import labelling_arguments

WRITTEN_FORMATS = ("conllu", "columns", "csv", "tsv", "jsonl", "spacy")
FORMATS = (*WRITTEN_FORMATS, "json", "inline", "xlsx", "brat")

COMMANDS = {
    "train": (
        "Train a spaCy pipeline on annotated files.",
        "my.conll --target ner --output model",
        "train.conllu -t pos -t parser --dev dev.conllu --lang de -o model",
        "export.jsonl -t ner --base en_core_web_md --extend --terms drugs.csv -o model",
    ),
    "tag": (
        "Tag raw text or corpus files.",
        "model notes.txt",
        "model test.conllu --output tagged.conllu",
        "model --to jsonl < notes.txt",
        "model texts/ --output-dir tagged/ --processes 4",
    ),
    "evaluate": ("Score a pipeline on annotated files.", "model test.conll", "model test.conllu --json"),
    "explain": (
        "Show the training words behind each label.",
        'model "Ada moved to Turin."',
        'model "Ada moved to Turin." --output why.html',
    ),
    "learn": (
        "Teach a saved pipeline more sentences or terms, or make it forget some.",
        "model corrections.conll",
        "model --terms drugs.txt --term-label DRUG",
        "model --refit --corpus edited.conll",
        "model --forget 300-304",
    ),
    "audit": ("List the training labels that look wrong.", "model --limit 20", "model --json"),
    "graph": ("Draw the graph of label transitions.", "model --output graph.html", "model --target pos"),
    "inspect": ("Show how annotated files are read.", "my.conll", "export.json --lang de --limit 10"),
    **labelling_arguments.COMMANDS,
}


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, examples: Sequence[str], **options: Any) -> None:
        super().__init__(
            prog,
            description=description,
            epilog="examples:\n" + "\n".join(f"  sknn {example}" for example in examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        from .console import say

        say(f"sknn: error: {message}. See {self.prog} --help.")
        sys.exit(2)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Each command has a parser of its own: argparse's subparsers take no files after an option."""
    command = _top().parse_args(argv[:1] or ["--help"]).command
    description, *examples = COMMANDS[command]
    parser = Parser(f"sknn {command}", description, [f"{command} {example}" for example in examples])
    if command not in ("train", "inspect", "annotate", "select"):
        parser.add_argument("model", metavar="DIR", help="a pipeline's folder, or an installed one's name")
    _ARGUMENTS[command](parser)
    return parser.parse_intermixed_args(argv[1:], argparse.Namespace(command=command))


def _top() -> Parser:
    listing = "\n".join(f"  {name:<10}{about[0]}" for name, about in COMMANDS.items())
    parser = Parser(
        "sknn",
        f"Sequence tagging by Structured kNN, for spaCy.\n\ncommands:\n{listing}",
        [*(f"{name} {about[1]}" for name, about in list(COMMANDS.items())[:4]), "tag --help"],
        usage="sknn COMMAND ...",
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    from importlib.metadata import version

    parser.add_argument("--version", action="version", version=f"sknn {version('spacy-sknn')}")
    return parser


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _targets(text: str) -> list[str]:
    names = [name.removeprefix("sknn_") for name in _names(text)]
    if not names or not set(names) <= set(TARGETS):
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(TARGETS)}")
    return names


def _column(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _ids(text: str) -> list[range]:
    pairs = [(part.partition("-")[0], part.split("-", 1)[-1]) for part in _names(text)]
    if not pairs or not all(a.isdecimal() and b.isdecimal() and int(a) <= int(b) for a, b in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 7 or 300-304,310")
    return [range(int(a), int(b) + 1) for a, b in pairs]


def _list(parser: Any, *flags: str, help: str, **options: Any) -> None:
    """An option that may be repeated, or hold several values split by commas."""
    parser.add_argument(*flags, action="extend", help=help, **{"type": _names, "metavar": "NAME"} | options)


def _switch(parser: Any, flag: str, help: str) -> None:
    parser.add_argument(flag, action="store_true", help=help)


def _reading(parser: Parser, *, labels: bool, formats: Sequence[str] = FORMATS) -> Any:
    group = parser.add_argument_group("reading files")
    add = group.add_argument
    add("--format", choices=formats, metavar="NAME", help=f"{', '.join(formats)} (default: by the file)")
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    add("--word-column", type=_column, metavar="COLUMN", help="a position from 0, a header or a JSON key")
    if labels:
        add("--label-column", type=_column, metavar="COLUMN", help="the same (default: by content)")
        add("--label-type", choices=("entities", "tags", "pos"), help="(default: the labels decide)")
        _list(group, "--label-names", metavar="O,B-PER,...", help="for labels that are numbers")
        _list(group, "--ignore", metavar="FIELD", help="of CoNLL-U: lemma, upos, xpos, feats, head, ner")
        add("--misaligned", choices=("error", "skip"), default="error", help="offsets that fit no tokens")
    return group


def _choice_of_target(parser: Parser) -> None:
    _list(parser, "-t", "--target", help="only this one of the pipeline's targets, such as ner")


def _corpus(parser: Parser) -> None:
    about = "the labelled training file or folder, for a pipeline without its examples file; may be repeated"
    parser.add_argument("--corpus", action="append", metavar="FILE", help=about)


def _terms(parser: Parser) -> None:
    about = "terms: EntityRuler JSONL, a sheet of terms and labels, or a plain list; may be repeated"
    parser.add_argument("--terms", action="append", metavar="FILE", help=about)
    parser.add_argument("--term-label", metavar="LABEL", help="the label of the terms in a plain list")


def _output(parser: Parser, formats: Sequence[str], default: str) -> None:
    about = f"{', '.join(formats)} (default: by the extension of --output, or {default})"
    parser.add_argument("--to", choices=formats, metavar="NAME", help=about)
    parser.add_argument("-o", "--output", metavar="FILE", help="write here and not to stdout")
    _switch(parser, "--force", "replace an output file that exists")


def _train(parser: Parser) -> None:
    add = parser.add_argument
    add("files", nargs="*", default=[], metavar="FILE", help="annotated files or folders; - is stdin")
    _list(
        parser, "-t", "--target", type=_targets, required=True, help=f"{', '.join(TARGETS)}; may be repeated"
    )
    add("-o", "--output", required=True, metavar="DIR", help="the folder to save the pipeline in")
    add("--dev", action="append", metavar="FILE", help="score on this, and put the scores in meta.json")
    add("--lang", metavar="CODE", help="the tokenizer's language (default: en, or the base's)")
    add("--base", metavar="PIPELINE", help="add to this pretrained pipeline, and use its vectors")
    _switch(parser, "--extend", "keep the base's entities, and give ours priority")
    _terms(parser)
    add("--raw-text", action="append", metavar="PATH", help="learn from this unlabelled file or folder too")
    add("--teacher", metavar="MODEL", help="a Hugging Face model or a pipeline, to label the raw text")
    _list(parser, "--features", help="lexical, vectors, subwords[=MODEL], tensor, transformer, predictions")
    add("--set", action="append", metavar="NAME=VALUE", help="a setting, such as k=8 or ner.k=8")
    _switch(parser, "--keep-text", "put the examples inside the pipeline too, for whoever gets the folder")
    _switch(parser, "--force", "replace the pipeline that is in the output folder")
    _reading(parser, labels=True)


def _tag(parser: Parser) -> None:
    add = parser.add_argument
    add("files", nargs="*", default=[], metavar="FILE", help="files or folders (default, or -: stdin)")
    _output(parser, ("table", *WRITTEN_FORMATS), "table")
    _choice_of_target(parser)
    _list(parser, "--fields", help="write these: lemma, pos, tag, morph, head, dep, entity, or all")
    group = _reading(parser, labels=False, formats=("text", *FORMATS))
    _switch(group, "--paragraphs", "in raw text, a blank line ends a text, and a line break does not")
    group = parser.add_argument_group("large jobs")
    add = group.add_argument
    add("--output-dir", metavar="DIR", help="write a file here for each input (default format: jsonl)")
    _switch(group, "--resume", "leave out the inputs that have a file in --output-dir")
    add("-j", "--processes", type=_count, default=1, metavar="N", help="processes on this machine")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://127.0.0.1:8786")
    add("--batch-size", type=_count, metavar="N", help="texts read before any is tagged (default: 1000)")


def _evaluate(parser: Parser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="annotated files or folders; - is stdin")
    _switch(parser, "--json", "print JSON, with spaCy's score names")
    _choice_of_target(parser)
    _reading(parser, labels=True)


def _explain(parser: Parser) -> None:
    about = "the text, or the name of one file (default: stdin)"
    parser.add_argument("text", nargs="*", default=[], metavar="TEXT", help=about)
    _output(parser, ("table", "html"), "table")
    _choice_of_target(parser)
    parser.add_argument("--sequence", choices=("arcs", "relations"), help="the parser's (default: relations)")
    _corpus(parser)
    _reading(parser, labels=True)


def _learn(parser: Parser) -> None:
    parser.add_argument("files", nargs="*", default=[], metavar="FILE", help="annotated files; - is stdin")
    _choice_of_target(parser)
    _list(parser, "--forget", type=_ids, metavar="IDS", help="remove these examples, such as 7 or 300-304")
    _terms(parser)
    _switch(parser, "--refit", "train the metric anew now; with --corpus, on that edited corpus")
    parser.add_argument(
        "-o", "--output", metavar="DIR", help="save a taught copy here, and leave the pipeline"
    )
    _switch(parser, "--force", "replace the pipeline that is in the output folder")
    _corpus(parser)
    _reading(parser, labels=True)


def _audit(parser: Parser) -> None:
    parser.add_argument("--limit", type=_count, metavar="N", help="for each target (default: 50; JSON: all)")
    _switch(parser, "--json", "print JSON")
    _choice_of_target(parser)
    _corpus(parser)
    _reading(parser, labels=True)


def _graph(parser: Parser) -> None:
    _output(parser, ("dot", "svg", "html"), "dot")
    _choice_of_target(parser)


def _inspect(parser: Parser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="annotated files or folders; - is stdin")
    add("--lang", metavar="CODE", help="the tokenizer's language (default: en)")
    add("--limit", type=_count, default=3, metavar="N", help="sentences to show (default: 3)")
    _reading(parser, labels=True)


def _annotate(parser: Parser) -> None:
    labelling_arguments.annotate(parser)
    _terms(parser)
    _reading(parser, labels=False, formats=("text", *FORMATS))


def _select(parser: Parser) -> None:
    labelling_arguments.select(parser)
    parser.add_argument("-n", "--limit", type=_count, default=20, metavar="N", help="(default: 20 sentences)")
    _terms(parser)
    _output(parser, ("text", *WRITTEN_FORMATS), "text")
    _reading(parser, labels=False, formats=("text", *FORMATS))


def _export(parser: Parser) -> None:
    _output(parser, ("table", *WRITTEN_FORMATS), "jsonl")
    _choice_of_target(parser)


_ADDERS = (_train, _tag, _evaluate, _explain, _learn, _audit, _graph, _inspect, _annotate, _select, _export)
_ARGUMENTS = dict(zip(COMMANDS, _ADDERS, strict=True))
