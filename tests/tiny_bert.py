"""A tiny BERT with random weights, which spells every word letter by letter."""

import string

import pytest

WIDTH = 16
WINDOW = 96


def save_tiny_bert(folder, seed=0):
    """Write the model to a folder and return its path, or skip the test without torch."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    characters = string.printable[:94]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "of", *characters]
    pieces += [f"##{character}" for character in characters]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    options = {"do_lower_case": False, "model_max_length": WINDOW}
    transformers.BertTokenizerFast.from_pretrained(folder, **options).save_pretrained(folder)
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "max_position_embeddings": WINDOW}
    config = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=3, num_attention_heads=2, initializer_range=0.3, **sizes
    )
    torch.manual_seed(seed)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)
