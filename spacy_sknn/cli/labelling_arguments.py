"""The arguments of `annotate`, `select` and `export`, but for those that they share with other commands."""

from argparse import ArgumentParser, ArgumentTypeError

TARGETS = ("ner", "spans", "tagger", "pos")  # Those whose labels the page can show.
MAX_PORT = 65535

COMMANDS = {
    "annotate": (
        "Label raw text in the browser, with a pipeline that learns from each answer.",
        "texts/ --labels DRUG,DISEASE --terms drugs.csv --output model",
        "texts/ --labels DRUG --base en_core_web_md --extend --output model",
        "texts/ --target pos --lang de --dev dev.conllu --output model",
    ),
    "select": (
        "List the sentences of raw text that are most worth labelling.",
        "texts/ --limit 50",
        "texts/ --terms drugs.csv",
        "texts/ --model model --output next.jsonl",
    ),
    "export": (
        "Write the labelled sentences that a pipeline has learned.",
        "model --output answers.conll",
        "model --to jsonl",
    ),
}


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > MAX_PORT:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to {MAX_PORT}")
    return int(text)


def _texts(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="raw text or corpus files, or folders; - is stdin")
    add("--lang", metavar="CODE", help="the tokenizer's language (default: en, or the pipeline's)")
    about = "in raw text, a blank line ends a text, and a line break does not"
    add("--paragraphs", action="store_true", help=about)


def annotate(parser: ArgumentParser) -> None:
    _texts(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="DIR", help="the pipeline to make, or to go on teaching")
    add("--labels", action="append", metavar="A,B,...", help="the labels to offer; the page can add more")
    about = f"{', '.join(TARGETS)} (default: ner, or the pipeline's own)"
    add("-t", "--target", choices=TARGETS, metavar="NAME", help=about)
    add("--base", metavar="PIPELINE", help="start from a copy of this pipeline, and use its vectors")
    add("--extend", action="store_true", help="keep the base's entities, and give ours priority")
    add("--dev", action="append", metavar="FILE", help="show the score on this annotated file")
    add("--port", type=_port, default=0, metavar="N", help="(default: any that is free)")
    add("--no-browser", action="store_true", help="only print the address")


def select(parser: ArgumentParser) -> None:
    _texts(parser)
    add = parser.add_argument
    add("--model", metavar="DIR", help="the pipeline that is to learn them (default: none yet)")
    add("-t", "--target", metavar="NAME", help="what is to be labelled (default: ner, or the pipeline's own)")
