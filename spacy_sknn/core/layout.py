"""How a Doc from a corpus stands in the corpus's running text."""

# A key of `doc.user_data`: whether the Doc starts a paragraph, and whether a space follows it.
LAYOUT_KEY = "sknn_layout"
