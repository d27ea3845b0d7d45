"""The components' compiled search, on vectors and labels alone.

An element is a vector with a label. A store holds the elements of one edge (previous label, label), and
the edge's cost is the mean distance to the k nearest of them. `Memory` holds the stores. `Search` prunes
the labels by a coarse cost (`coarse`, `shortlist`), and then runs Viterbi on the rest (`viterbi`).
"""
