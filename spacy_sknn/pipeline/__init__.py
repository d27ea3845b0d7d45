"""The spaCy component and tokenizer, their factories, and saving and loading a pipeline."""
