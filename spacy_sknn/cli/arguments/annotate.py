"""The arguments of `sknn annotate`."""

from argparse import ArgumentParser

from .shared import add_reading, add_terms, add_unlabelled_files, port

SUMMARY = "Label raw text in the browser, with a pipeline that learns from each answer."
EXAMPLES = (
    "texts/ --labels DRUG,DISEASE --terms drugs.csv --output model",
    "texts/ --labels DRUG --base en_core_web_md --extend --output model",
    "texts/ --labels DRUG --transformer FacebookAI/roberta-base --output model",
    "texts/ --target pos --lang de --dev dev.conllu --output model",
)
TARGETS = ("ner", "spans", "tagger", "pos")  # The page can show only their labels.


def add_arguments(parser: ArgumentParser) -> None:
    add_unlabelled_files(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="DIR", help="the pipeline to make, or to go on teaching")
    add("--labels", action="append", metavar="A,B,...", help="the labels to offer; the page can add more")
    about = f"{', '.join(TARGETS)} (default: ner, or the pipeline's own)"
    add("-t", "--target", choices=TARGETS, metavar="NAME", help=about)
    add("--base", metavar="PIPELINE", help="start from a copy of this pipeline, and use its vectors")
    add("--extend", action="store_true", help="keep the base's entities, and give ours priority")
    about = "suggest with this frozen Hugging Face model, which teaches a fast model on stopping"
    add("--transformer", metavar="MODEL", help=about)
    add("--keep-transformer", action="store_true", help="save the model on the transformer, and no fast one")
    add("--teacher-tokens", type=int, metavar="N", help="how much text it labels for that (default: 300000)")
    about = "offer each record whole, with its line breaks, and not a sentence at a time"
    add("--whole-records", action="store_true", help=about)
    add("--dev", action="append", metavar="FILE", help="show the score on this annotated file")
    add("--port", type=port, default=0, metavar="N", help="(default: the last run's, or any that is free)")
    add("--no-browser", action="store_true", help="only print the address")
    add_terms(parser)
    add_reading(parser, labels=False)
