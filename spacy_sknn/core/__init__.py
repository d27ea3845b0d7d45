"""The algorithm: graph, node stores and Viterbi search. Knows nothing of spaCy or of text."""
