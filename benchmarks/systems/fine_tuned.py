"""A transformer that is fine-tuned for entities in the usual way, on the CPU.

A linear layer reads each word's first piece, and gives an IOB tag. All layers are trained with AdamW, and
the rate warms up and then falls to zero. The last epoch counts, since a dev set would be further labels.
"""

import hashlib
import json
import math
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_sknn.model.raw.hugging_face import spans_of

from ..corpora import bare, score
from ..measure import Stopwatch
from ..models import CACHE
from ..tasks import NER, Task

IGNORED = -100  # The label of a piece that has no loss.
SORTED_BATCHES = 4  # This many batches are drawn together, and sorted by length, for less padding.


@dataclass(frozen=True)
class FineTuned:
    model: str
    epochs: int = 15
    batch: int = 8  # sentences
    rate: float = 5e-5
    warmup: float = 0.1  # of the steps
    seed: int = 0

    def result(self, task: Task) -> dict[str, float]:
        """The F1 on the task's test set, and the CPU seconds of training. Both are kept between runs."""
        recipe = repr((self, task.train.sample, task.test.sample)).encode()
        digest = hashlib.sha256(recipe + task.train.content() + task.test.content()).hexdigest()[:12]
        path = CACHE / f"finetuned-{task.train.path.parent.name}-{digest}.json"
        if not path.exists():
            print(f"Fine-tuning {self.model} for {task.title}, to keep in {path}", file=sys.stderr)
            result = self._measure(task.train.read(Vocab()), task.test.read(Vocab()))
            CACHE.mkdir(exist_ok=True)
            path.write_text(json.dumps(result))
        return dict(json.loads(path.read_text()))

    def _measure(self, train: list[Doc], test: list[Doc]) -> dict[str, float]:
        import torch
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        torch.manual_seed(self.seed)
        tags = sorted({tag for doc in train for tag in _tags(doc)})
        tokenizer = AutoTokenizer.from_pretrained(self.model, add_prefix_space=True)
        network = AutoModelForTokenClassification.from_pretrained(self.model, num_labels=len(tags))
        with Stopwatch() as watch:
            self._train(network, tokenizer, tags, train)
        test = sorted(test, key=len)
        predicted = bare(Vocab(), test)
        network.eval().bfloat16()
        for start in range(0, len(predicted), 32):
            docs = predicted[start : start + 32]
            inputs, firsts = _pieces(tokenizer, docs)
            with torch.inference_mode():
                best = network(**inputs).logits.argmax(dim=-1).tolist()
            for doc, classes, own in zip(docs, best, firsts, strict=True):
                found = [tags[classes[own[i]]] if i in own else "O" for i in range(len(doc))]
                doc.ents = tuple(Span(doc, *span) for span in spans_of(found))
        examples = [Example(*pair) for pair in zip(predicted, test, strict=True)]
        return {"f1": score(examples, NER), "training_seconds": watch.cpu}

    def _train(self, network: Any, tokenizer: Any, tags: list[str], docs: list[Doc]) -> None:
        import torch
        from transformers import get_linear_schedule_with_warmup

        n_steps = self.epochs * math.ceil(len(docs) / self.batch)
        optimizer = torch.optim.AdamW(network.parameters(), self.rate, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, round(self.warmup * n_steps), n_steps)
        network.train()
        for batch in self._batches(docs):
            inputs, firsts = _pieces(tokenizer, batch)
            labels = torch.full_like(inputs["input_ids"], IGNORED)
            for row, doc, own in zip(labels, batch, firsts, strict=True):
                gold = _tags(doc)
                row[list(own.values())] = torch.tensor([tags.index(gold[word]) for word in own])
            with torch.autocast("cpu", torch.bfloat16):
                loss = network(**inputs, labels=labels).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()

    def _batches(self, docs: list[Doc]) -> Iterator[list[Doc]]:
        rng = random.Random(self.seed)
        for _ in range(self.epochs):
            shuffled = rng.sample(docs, len(docs))
            batches = []
            for start in range(0, len(docs), SORTED_BATCHES * self.batch):
                some = sorted(shuffled[start : start + SORTED_BATCHES * self.batch], key=len)
                batches += [some[i : i + self.batch] for i in range(0, len(some), self.batch)]
            yield from rng.sample(batches, len(batches))


def _tags(doc: Doc) -> list[str]:
    return [f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "O" for token in doc]


def _pieces(tokenizer: Any, docs: Sequence[Doc]) -> tuple[Any, list[dict[int, int]]]:
    """The network's inputs, and for each Doc the place of each word's first piece."""
    words = [[token.text for token in doc] for doc in docs]
    inputs = tokenizer(words, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")
    places = (reversed(list(enumerate(inputs.word_ids(i)))) for i in range(len(docs)))
    return inputs, [{word: place for place, word in some if word is not None} for some in places]
