"""The arguments of `sknn train`."""

from argparse import ArgumentParser, ArgumentTypeError

from ...targets.registry import ALL, TARGETS, TOKENIZER
from .shared import add_list, add_reading, add_record_columns, add_switch, add_terms, names

SUMMARY = "Train a spaCy pipeline on annotated files."
EXAMPLES = (
    "my.conll --target ner --output model",
    "few.conll --target ner --transformer FacebookAI/roberta-base --output model",
    "train.conllu -t all --dev dev.conllu --lang de -o model",
    "train.conllu -t pos -t parser --lang de -o model",
    "export.jsonl -t ner --base en_core_web_md --extend --terms drugs.csv -o model",
)
TRAINED = (TOKENIZER, *TARGETS, ALL)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", default=[], metavar="FILE", help="annotated files or folders; - is stdin")
    add_list(
        parser, "-t", "--target", type=_targets, required=True, help=f"{', '.join(TRAINED)}; may be repeated"
    )
    add("-o", "--output", required=True, metavar="DIR", help="the folder to save the pipeline in")
    add("--dev", action="append", metavar="FILE", help="score on this, and put the scores in meta.json")
    add("--lang", metavar="CODE", help="the tokenizer's language (default: en, or the base's)")
    add("--base", metavar="PIPELINE", help="add to this pretrained pipeline, and use its vectors")
    add_switch(parser, "--extend", "keep the base's entities, and give ours priority")
    add_terms(parser)
    add("--raw-text", action="append", metavar="PATH", help="learn from this unlabelled file or folder too")
    add("--teacher", metavar="MODEL", help="a Hugging Face model or a pipeline, to label the raw text")
    add_list(parser, "--teacher-labels", metavar="THEIRS=YOURS", help="your names for the teacher's labels")
    add("--teacher-tokens", type=int, metavar="N", help="how much raw text it labels (default: 300000)")
    add("--transformer", metavar="MODEL", help="add this frozen Hugging Face model to the features")
    about = "lexical, vectors, subwords[=MODEL], tensor, transformer, predictions"
    add_list(parser, "--features", help=about)
    add("--set", action="append", metavar="NAME=VALUE", help="a setting, such as k=8 or ner.k=8")
    add_switch(
        parser, "--keep-tokenizer", "keep the language's tokenizer, however the corpus's tokens differ"
    )
    add_switch(parser, "--keep-text", "put the examples inside the pipeline too, for whoever gets the folder")
    add_switch(parser, "--force", "replace the pipeline that is in the output folder")
    add_record_columns(add_reading(parser, labels=True), ["text"])


def _targets(text: str) -> list[str]:
    """Parse a list of targets, each with or without the prefix of its factory."""
    targets = [name.removeprefix("sknn_") for name in names(text)]
    if not targets or not set(targets) <= set(TRAINED):
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(TRAINED)}")
    return targets
