"""The entry point of `python -m spacy_sknn`, which is the same as `sknn`."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
