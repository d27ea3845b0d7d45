"""Every figure that the docs quote, with CRFsuite and spaCy's CNN beside us.

Run `python -m benchmarks DATA_FOLDER [SECTION...]` from the checkout, on Linux.
"""

import os

# Every system gets one thread. BLAS reads these when NumPy loads, and child processes inherit them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
