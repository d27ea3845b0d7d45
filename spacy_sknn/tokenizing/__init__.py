"""The learned tokenizer's units and labels: from text to atoms, and from their labels to a Doc."""
