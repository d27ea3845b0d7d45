"""The types that users get back: explanations, labellings and the label graph."""
