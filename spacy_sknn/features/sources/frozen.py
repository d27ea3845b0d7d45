"""A Hugging Face model whose weights never change, run on lists of words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from thinc.api import get_torch_default_device

WINDOW = 256  # The most word pieces that the model reads at once.
BATCH = 1024  # Word pieces, padding included. Every layer's output is held for them at once.
MAX_WORD = 100  # Characters. The rest of a longer word is not read.

Passage = tuple[str, ...]  # Words, none of which is whitespace.


class Window(NamedTuple):
    """A stretch of a passage that the model reads at once."""

    passage: int
    ids: list[int]  # its word pieces, with the special ones
    places: np.ndarray  # (piece,) the indices in `ids` of those that are parts of words
    words: np.ndarray  # (piece,) the word that each of those is in


class FrozenModel:
    """A transformer and its tokenizer. Several threads may run it."""

    def __init__(self, name: str, kind: str = "AutoModel", n_layers: int | None = None) -> None:
        """Load the model with this name or in this folder, or raise ValueError.

        kind: the class of transformers that loads it. n_layers: how many of its layers to keep.
        """
        config = read_config(name)
        import transformers

        with _loading(name):
            config.num_hidden_layers = n_layers or config.num_hidden_layers
            network = getattr(transformers, kind).from_pretrained(name, config=config)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self._lock = Lock()  # A call changes the tokenizer's settings.
            self._device = get_torch_default_device()
            self.network = network.to(self._device, _fastest_type(self._device)).eval()
            self._size = min(
                WINDOW, self._tokenizer.model_max_length, getattr(config, "max_position_embeddings", WINDOW)
            )
            [([window], _)] = self.run([("a",)])
            if not len(window.words) or len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
                raise ValueError("it has no tokenizer")

    def run(self, passages: Sequence[Passage]) -> Iterator[tuple[list[Window], Any]]:
        """Yield batches of the passages' windows, each with the network's output, which has every layer."""
        import torch
        from torch.nn.utils.rnn import pad_sequence

        waiting = sorted(self._windows(passages), key=lambda window: len(window.ids))  # For little padding.
        while waiting:
            batch = [waiting.pop() for _ in range(min(BATCH // len(waiting[-1].ids), len(waiting)))]
            rows = [torch.tensor(window.ids, device=self._device) for window in batch]
            ids = pad_sequence(rows, batch_first=True, padding_value=self._tokenizer.pad_token_id or 0)
            mask = pad_sequence(list(map(torch.ones_like, rows)), batch_first=True)
            with torch.inference_mode():
                output = self.network(input_ids=ids, attention_mask=mask, output_hidden_states=True)
            yield batch, output

    def _windows(self, passages: Sequence[Passage]) -> Iterator[Window]:
        """Split the passages into word pieces, and long ones into windows that overlap by a quarter.

        Every word gets a space before it, so that text from a column file looks like any other.
        """
        if not passages:
            return
        spaced = [[" " + word[:MAX_WORD] for word in words] for words in passages]
        with self._lock:
            encoded = self._tokenizer(
                list(map("".join, spaced)),
                max_length=self._size,
                stride=self._size // 4,
                truncation=True,
                return_overflowing_tokens=True,
                return_offsets_mapping=True,
            )
        ends = [np.cumsum(list(map(len, words))) for words in spaced]
        columns = (encoded[name] for name in ("overflow_to_sample_mapping", "input_ids", "offset_mapping"))
        for passage, ids, offsets in zip(*columns, strict=True):
            starts, stops = np.array(offsets, np.int64).reshape(-1, 2).T
            places = np.flatnonzero(starts < stops)  # A special piece has no characters.
            if len(places):
                yield Window(passage, ids, places, ends[passage].searchsorted(stops[places]))

    def encode(self, passages: Sequence[Passage], layers: Sequence[int]) -> list[np.ndarray]:
        """Return (word, layer * width) float16 for each passage: the mean of each word's pieces, or zeros."""
        import torch

        width = len(layers) * self.network.config.hidden_size
        sums = [np.zeros((len(words), width), np.float32) for words in passages]
        counts = [np.zeros((len(words), 1), np.float32) for words in passages]
        for batch, output in self.run(passages):
            rows = torch.cat([output.hidden_states[layer] for layer in layers], dim=-1).float().cpu().numpy()
            for window, pieces in zip(batch, rows, strict=True):
                words, firsts, sizes = np.unique(window.words, return_index=True, return_counts=True)
                sums[window.passage][words] += np.add.reduceat(pieces[window.places], firsts)
                counts[window.passage][words, 0] += sizes
        limit = np.finfo(np.float16).max
        means = (total / np.maximum(count, 1) for total, count in zip(sums, counts, strict=True))
        return [mean.clip(-limit, limit).astype(np.float16) for mean in means]

    def checksum(self) -> int:
        """Return a checksum of a few weights from every matrix. It is the same in float32 and bfloat16."""
        import torch

        # A checkpoint without a pooler gets a random one, which no word's vector depends on.
        named = self.network.named_parameters()
        flat = [array.detach().flatten() for name, array in named if "pooler" not in name and array.dim() > 1]
        samples = torch.cat([array[:: 1 + len(array) // 16] for array in flat])
        return int(samples.bfloat16().view(torch.int16).sum())


def read_config(name: str) -> Any:
    """Return the configuration of the model with this name or in this folder, or raise ValueError."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise ValueError(
            f'the Hugging Face model {name!r} needs the extra "transformers". In a clone of spacy-sknn, '
            'run: pip install ".[transformers]"'
        )
    from transformers import AutoConfig

    with _loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
            raise ValueError("it is not an encoder of text alone")
        return config


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Hide transformers' report of unused weights, and turn its errors into a ValueError with advice."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = getattr(logging, "set_tqdm_hook", lambda hook: None)  # transformers 4 has no bar to hide.
    earlier = hook(lambda create, args, options: create(*args, **{**options, "disable": True}))
    try:
        yield
    except Exception as error:  # The hub, transformers and safetensors have no common class of errors.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise ValueError(
            f"cannot use the Hugging Face model {name!r}: {reason}. Give the name or the folder of one "
            "such as FacebookAI/roberta-base."
        ) from None
    finally:
        logging.set_verbosity(verbosity)
        hook(earlier)


def _fastest_type(device: Any) -> Any:
    """Return bfloat16 for a CPU that has instructions for it, which are several times as fast, or float32."""
    import torch

    features: Any = getattr(torch.cpu, "get_capabilities", dict)()  # Older releases do not say.
    return torch.bfloat16 if device.type == "cpu" and features.get("avx512_bf16") else torch.float32
