"""`python -m spacy_sknn` is `sknn`."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
