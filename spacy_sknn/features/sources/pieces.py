"""Reading a Hugging Face model's word pieces, their embeddings and its normalisation, without torch.

Only `encode` and `decode` are asked of a tokenizer, as little else is the same in tokenizers 0.x and 1.x.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

N_NORMALISED = 0x10000  # Only the characters of Unicode's basic plane are normalised.
_WEIGHTS = "model.safetensors"
_SHARDS = "model.safetensors.index.json"
# How the table's name ends in the families of BERT, ModernBERT, GPT-2, T5 and Llama, and in Model2Vec.
_TABLES = ("word_embeddings", "tok_embeddings", "wte", "shared", "embed_tokens", "embeddings")
_SPACE_MARK = "\N{LOWER ONE EIGHTH BLOCK}"  # SentencePiece's sign for a space
_BROKEN = "\N{REPLACEMENT CHARACTER}"  # What a part of a character is decoded as.


class UnsupportedModelError(ValueError):
    """A model has the files, but they hold nothing that can be used."""


def _library(name: str) -> Any:
    """Import a package of the extra `subwords`, or raise ValueError that says how to install it."""
    try:
        return import_module(name)
    except ImportError:
        raise ValueError(
            f"the feature source 'subwords' needs the package {name}. In a clone of spacy-sknn, run: "
            'pip install ".[subwords]"'
        ) from None


def fetch(model: str) -> tuple[dict[str, Any], np.ndarray]:
    """Return the model's tokenizer.json, and its input embeddings of shape (piece, width).

    model: the name of a Hugging Face model, or a folder.
    """
    for name in "tokenizers", "safetensors", "huggingface_hub":
        _library(name)
    try:
        definition = json.loads(Path(_file(model, "tokenizer.json")).read_bytes())
        n_pieces = create_tokenizer(definition).get_vocab_size()
        return definition, _read_table(_weights_file(model))[:n_pieces]
    except UnsupportedModelError as error:
        raise ValueError(
            f"the feature source 'subwords' cannot use the model {model!r}: {error}. "
            "Choose another, such as google-bert/bert-base-multilingual-cased."
        ) from None
    except Exception as error:  # The hub and safetensors have no common class of errors.
        raise ValueError(
            f"cannot get the word pieces of the model {model!r}: {_reason(error)}. Give the name of a "
            f"Hugging Face model, or a folder, that has tokenizer.json and {_WEIGHTS}."
        ) from None


def create_tokenizer(definition: dict[str, Any]) -> Any:
    """Return a tokenizer that can encode and decode, from the contents of a tokenizer.json."""
    definition = {**definition, "padding": None, "truncation": None}
    try:
        tokenizer = _library("tokenizers").Tokenizer.from_str(json.dumps(definition))
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # 1.x has this step.
    except Exception as error:  # tokenizers raises no narrower class.
        raise UnsupportedModelError(f"its tokenizer.json cannot be loaded: {_reason(error)}") from None


def surface_forms(definition: dict[str, Any], n_pieces: int) -> dict[int, str]:
    """Return, by id, the text of each piece that is whole characters. One that starts a word has a space.

    Tokenizers mark a word's start in their own ways, but all decode it as a space after another piece.
    """
    tokenizer = create_tokenizer(definition)
    anchor = tokenizer.encode("a", add_special_tokens=False).ids[:1]
    n_before = len(tokenizer.decode(anchor))
    texts = {piece: tokenizer.decode([*anchor, piece])[n_before:] for piece in range(n_pieces)}
    return {piece: text for piece, text in texts.items() if text.strip() and _BROKEN not in text}


def unigram_scores(definition: dict[str, Any], pieces: Sequence[int], unknown: float) -> np.ndarray:
    """Return the log probabilities of these pieces and then of a lone space, or none if the model has none.

    unknown: the score of what the model lacks, as it does an added token.
    """
    vocab = definition["model"]["vocab"]
    if not isinstance(vocab, list):  # Older files do not name the model's type.
        return np.empty(0, np.float32)
    scores = [vocab[piece][1] if piece < len(vocab) else unknown for piece in pieces]
    return np.array([*scores, dict(vocab).get(_SPACE_MARK, unknown)], np.float32)


def replacements(definition: dict[str, Any]) -> dict[str, str]:
    """Return what the tokenizer's normaliser makes of each character that it changes.

    That may be its lower case, nothing, the letters of a Korean syllable, or itself between spaces.
    """
    characters = [character for character in map(chr, range(N_NORMALISED)) if _is_text(character)]
    pairs = zip(characters, _normalise(definition, characters), strict=True)
    return {character: text for character, text in pairs if text != character}


def composes(definition: dict[str, Any]) -> bool:
    """Return whether the tokenizer takes a letter and a combining accent for the accented letter."""
    composed, decomposed = _normalise(definition, ["\xe9", "e\u0301"])
    return composed == decomposed


def _is_text(character: str) -> bool:
    """Return whether a character is neither a lone surrogate, which UTF-8 lacks, nor the sign for a space."""
    return not "\ud800" <= character <= "\udfff" and character != _SPACE_MARK


def _normalise(definition: dict[str, Any], texts: Sequence[str]) -> list[str]:
    """Apply the tokenizer's normaliser to each text, as it would inside a word.

    tokenizers 1.x cannot call a normaliser alone. So it is put before a model whose ids are UTF-8 bytes.
    """
    vocab = {f"<0x{byte:02X}>": byte for byte in range(256)}
    model = {"type": "BPE", "vocab": vocab, "merges": [], "byte_fallback": True}
    tokenizer = create_tokenizer(
        {"version": "1.0", "normalizer": definition.get("normalizer"), "model": model}
    )
    # The digits keep the text from the ends, which a normaliser may strip or add to.
    encodings = (tokenizer.encode(f"0{text}0", add_special_tokens=False) for text in texts)
    padded = (bytes(encoding.ids).decode().replace(_SPACE_MARK, " ") for encoding in encodings)
    return [text.partition("0")[2].rpartition("0")[0] for text in padded]


def _reason(error: Exception) -> str:
    """Return the first line of an error's message, without its full stop."""
    return str(error).strip().partition("\n")[0].rstrip(".")


def _file(model: str, name: str) -> str:
    """Return the path of one of the model's files, downloading it if the model is not a folder."""
    if not Path(model).is_dir():
        return str(_library("huggingface_hub").hf_hub_download(model, name))
    if not (path := Path(model, name)).is_file():
        raise FileNotFoundError(f"it has no {name}")
    return str(path)


def _weights_file(model: str) -> str:
    """Return the path of the model's weights or, if they are in shards, of the shard with the embeddings."""
    missing = FileNotFoundError, _library("huggingface_hub.errors").EntryNotFoundError
    with suppress(*missing):
        return _file(model, _WEIGHTS)
    try:
        shards = json.loads(Path(_file(model, _SHARDS)).read_bytes())["weight_map"]
    except missing:
        raise FileNotFoundError(f"it has no {_WEIGHTS}") from None
    return _file(model, shards[_table_name(list(shards))])


def _read_table(path: str) -> np.ndarray:
    """Read the input embeddings from a safetensors file."""
    with _library("safetensors").safe_open(path, "numpy") as weights:
        name = _table_name(weights.keys())
        dtype = weights.get_slice(name).get_dtype()
        if dtype.startswith(("BF", "F8")):  # NumPy has no such types.
            raise UnsupportedModelError(f"its embeddings are {dtype}, and must be float32 or float16")
        return weights.get_tensor(name)


def _table_name(names: list[str]) -> str:
    """Return the name of the input embeddings among those of a model's weights."""
    for ending in _TABLES:
        for name in names:
            if name.removesuffix(".weight").rpartition(".")[2] == ending:
                return name
    raise UnsupportedModelError(f"none of its weights has a name for input embeddings: {', '.join(_TABLES)}")
