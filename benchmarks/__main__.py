"""The command line."""

import argparse
import json
from pathlib import Path

from .sections import SECTIONS
from .tasks import Setup


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Print the benchmarks as Markdown.")
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER", help="holds ewt/, conll2003/ and the rest")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; default: all")
    parser.add_argument("--test", action="store_true", help="report on the test sets (default: dev)")
    parser.add_argument("--cnn", action="store_true", help="train spaCy's CNN too, which takes an hour")
    parser.add_argument("--runs", type=int, default=Setup.n_runs, help="runs behind each median")
    parser.add_argument("--config", type=json.loads, default={}, help="our component's settings, as JSON")
    parser.add_argument("--soak", type=float, default=Setup.soak_seconds, help="seconds of serving's soak")
    args = parser.parse_intermixed_args()
    if not args.data.is_dir():
        parser.error(f"{args.data} is not a folder; give the one that holds ewt/, conll2003/ and the rest")
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    if args.runs < 1:
        parser.error(f"--runs must be at least 1, not {args.runs}")
    setup = Setup(args.data, "test" if args.test else "dev", args.runs, args.config, args.cnn, args.soak)
    for name in args.sections or SECTIONS:
        print(f"## {name.capitalize()} ({setup.split})\n", flush=True)
        SECTIONS[name](setup)


if __name__ == "__main__":
    main()
