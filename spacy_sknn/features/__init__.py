"""From tokens to the metric's inputs: lexical features, word vectors and feature sources."""
