"""Draft trees for the parser, from two small transition-based parsers.

The metric sees a window of words, while an arc depends on the subtrees that it joins. So each sentence is
first parsed from left to right and from right to left. The labels of the two drafts become label priors.
"""
