"""Word pieces: fetching a Hugging Face model's table of them without torch, and pooling them."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

_N_FOLDED = 0x10000  # Unicode's basic plane.
_WEIGHTS = "model.safetensors"
_SHARDS = "model.safetensors.index.json"
# How the table's name ends in the families of BERT, ModernBERT, GPT-2, T5 and Llama, and in Model2Vec.
_TABLES = ("word_embeddings", "tok_embeddings", "wte", "shared", "embed_tokens", "embeddings")


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise ValueError(
            f"the feature source 'subwords' needs the package {name}. In a clone of spacy-sknn, run: "
            'pip install ".[subwords]"'
        ) from None


def fetch(model: str) -> tuple[Any, np.ndarray]:
    """The tokenizer, and the input embeddings, of shape (piece, width). model: a name or a folder."""
    tokenizers = _library("tokenizers")
    safetensors = _library("safetensors")
    _library("huggingface_hub")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(_file(model, "tokenizer.json"))
        with safetensors.safe_open(_weights_file(model), "numpy") as weights:
            table = weights.get_tensor(_table_name(weights.keys()))
    except Exception as error:  # tokenizers raises no narrower class.
        reason = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"cannot get the word pieces of the model {model!r}: {reason.rstrip('.')}. Give the name of a "
            f"Hugging Face model, or a folder, that has tokenizer.json and {_WEIGHTS}."
        ) from None
    return tokenizer, table[: tokenizer.get_vocab_size()]


def surface_forms(tokenizer: Any, n_pieces: int) -> tuple[list[int], list[str], list[bool]]:
    """The pieces that are whole characters: each one's id, its text, and whether it starts a word.

    Tokenizers mark that in their own ways, but all put a space before such a piece when they decode it.
    """
    anchor = tokenizer.encode("a", add_special_tokens=False).ids[:1]
    n_before = len(tokenizer.decode(anchor))
    ids = []
    forms = []
    opens = []
    for piece in range(n_pieces):
        text = tokenizer.decode([*anchor, piece])[n_before:]
        if text.strip() and "\N{REPLACEMENT CHARACTER}" not in text:
            ids.append(piece)
            forms.append(text.strip())
            opens.append(text[0] == " ")
    return ids, forms, opens


def folded_characters(tokenizer: Any) -> np.ndarray:
    """What the tokenizer makes of each of the first code points, such as its lower case; 0 if it drops it."""
    folded = np.arange(_N_FOLDED, dtype=np.uint32)
    for code in range(_N_FOLDED) if tokenizer.normalizer else ():
        if (character := chr(code)).isprintable() and not character.isspace():
            text = tokenizer.normalizer.normalize_str(character).strip(" \N{LOWER ONE EIGHTH BLOCK}")
            if len(text) <= 1:
                folded[code] = ord(text or "\0")
    return folded


def _file(model: str, name: str) -> str:
    if not Path(model).is_dir():
        return str(_library("huggingface_hub").hf_hub_download(model, name))
    if not (path := Path(model, name)).is_file():
        raise FileNotFoundError(f"it has no {name}")
    return str(path)


def _weights_file(model: str) -> str:
    """A large model is in shards, of which one has the table."""
    try:
        return _file(model, _WEIGHTS)
    except (FileNotFoundError, _library("huggingface_hub.errors").EntryNotFoundError):
        shards = json.loads(Path(_file(model, _SHARDS)).read_bytes())["weight_map"]
        return _file(model, shards[_table_name(list(shards))])


def _table_name(names: list[str]) -> str:
    for ending in _TABLES:
        for name in names:
            if name.removesuffix(".weight").rpartition(".")[2] == ending:
                return name
    raise ValueError("its weights have no table of input embeddings")
