"""Draft trees for the parser, from two small transition-based parsers.

The metric sees a window of words, while an arc depends on the subtrees that it joins. So each sentence is
first parsed from left to right and from right to left, and the drafts' labels become hints to the search.
"""
