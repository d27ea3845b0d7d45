"""`sknn merge`: join what two saved pipelines were taught."""

from argparse import Namespace

from ...pipeline.io import own_parts, write
from ...pipeline.lookup import load
from ..console import say
from ..outputs import announce_examples, folder_lock, output_folder
from ..teaching import report_disagreements


def run(args: Namespace) -> None:
    with folder_lock(folder := output_folder(args, ())):
        nlp = load(args.first, with_examples=True)
        other = load(args.second, with_examples=True)
        ours = own_parts(nlp)
        theirs = own_parts(other)
        if nlp.lang != other.lang:
            raise ValueError(f"{args.first} is for {nlp.lang!r}, and {args.second} for {other.lang!r}.")
        if not theirs:
            raise ValueError(f"{args.second} has no sknn component, so there is nothing to merge.")
        if extra := [name for name in theirs if name not in ours]:
            raise ValueError(
                f"{args.first} has no {extra[0]}, so what {args.second} taught that would be lost. The first "
                "pipeline must have every component of the second."
            )
        reports = {name: ours[name].merge(pipe) for name, pipe in theirs.items()}
        write(nlp, output_folder(args, ()), replace_all=True)
    for name, report in reports.items():
        say(f"{name}: added {len(report.added):,} from {args.second}, and removed {len(report.removed):,}.")
        report_disagreements(name, report, args.first, args.second, print)
    say(f"Saved to {args.output}.")
    announce_examples(folder)
