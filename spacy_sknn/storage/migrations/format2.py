"""The migration from format 2 to format 3.

A format 2 model that began in format 1 may still have that format's vectors and uncounted corpus. The digests
of its sentences are not yet sealed: see `doc.digests`.
"""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...doc.digests import sealed
from ...features import lexical
from ...model.examples import KINDS
from ...model.model import Model
from ...model.noise import noise_for, noise_key, with_keyed_noise
from ...model.stage import Stage
from ...phrases.keys import phrase_keys, spell
from ...phrases.table import UNRECORDED, Mentions, Table
from ...targets.base import Scheme, Target
from ...targets.edits import spells_address
from ..container import FORMAT_VERSION, Data, require
from ..stages import load_table, save_table

N_SPELLING = 4  # The last dimensions of a format 1 vector hashed its word, and so gave it away.
ASSUMED_COUNT = 200  # How often a common word is taken to occur in a corpus that was never counted.


def upgrade(data: Data, target: Target) -> Data:
    """Return a model's data in format 3. `with_assumed_counts` completes the model that is loaded from it."""
    upgraded = data | {
        "examples": _upgrade_listing(data["examples"]),
        "sources": list(map(_upgrade_source, data["sources"])),
        "segmentation": None,
        "stages": list(map(upgrade_stage, data["stages"], target.schemes)),
    }
    if private := data.get("private"):
        examples = list(map(_upgrade_example, private["examples"]))
        upgraded["private"] = {"links": upgrade_links(private["ties"]), "examples": examples}
    return upgraded


def _sealed(digest: int) -> int:
    return int(sealed(np.array(digest, np.uint64)))


def _upgrade_listing(data: Data) -> Data:
    digests = np.where(data["kinds"] == KINDS.index("term"), data["digests"], sealed(data["digests"]))
    added: Data = {"splits": [], "variants": [], "names": {}}
    return data | added | {"sealed_digests": digests, "has_tokens": data["stored"]}


def _upgrade_source(state: Data) -> Data:
    if "habits" not in state:
        return state
    keys, counts, digests = state["habits"]
    return state | {"habits": [keys, counts, sealed(digests)]}


def _upgrade_example(data: Data) -> Data:
    return data if data["kind"] == "term" else data | {"digest": _sealed(data["digest"])}


def upgrade_file(connection: sqlite3.Connection) -> None:
    """Bring the rows of an examples file, and of its journal, to format 3."""
    connection.create_function("sealed", 1, lambda digest: _sealed(int(digest, 16)).to_bytes(8, "big").hex())
    connection.create_function("upgraded", 1, lambda one: json.dumps(_upgrade_example(json.loads(one))))
    connection.create_function(
        "all_upgraded", 1, lambda some: json.dumps(list(map(_upgrade_example, json.loads(some))))
    )
    connection.execute(
        "UPDATE examples SET digest = sealed(digest), content = upgraded(content) WHERE kind != 'term'"
    )
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'changes'").fetchone():
        connection.execute(
            "UPDATE changes SET digest = ltrim(sealed(digest), '0'), lessons = all_upgraded(lessons)"
        )
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def upgrade_stage(data: Data, scheme: Scheme) -> Data:
    """Return a stage's data in format 3, with noise on its vectors, and no lemma that is an address."""
    vectors = data["tokens"]["vectors"]
    if data["has_spelling"]:
        vectors = vectors[:, :-N_SPELLING].copy()
    noise = noise_for(scheme, data["n_fitted"]) if data["metric"] and len(vectors) else 0.0
    if noise:
        require(vectors.dtype == np.int8, "its stored tokens are malformed")
        key = noise_key(vectors)
        vectors = with_keyed_noise(vectors, key, noise)
        data = data | {"noise_key": key.hex()}
    corpus = load_table(data["corpus_phrases"]) if data["corpus_phrases"] else Table(names=(UNRECORDED,))
    return data | {
        "tokens": data["tokens"] | {"vectors": vectors},
        "noise": noise,
        "corpus_phrases": save_table(corpus.without_names(set(filter(spells_address, corpus.names)))),
        "short_form_rates": data["edge_shares"],
    }


def upgrade_links(ties: Data) -> Data:
    """Return the links between a model and its examples in format 3."""
    sample = ties["sample"]
    # It does not say which of the forgotten examples were terms, whose digests stay as they are.
    sentences = [(example_id, _sealed(digest)) for example_id, digest in ties["forgotten"] if digest]
    return ties | {
        "forgotten": [*ties["forgotten"], *sentences],
        "detached": ties["untied"],
        "unpaired": np.empty(0, np.int64),
        "sample": sample and sample | {"confidence": sample["sureness"]},
    }


def with_assumed_counts(model: Model, strings: Iterable[str]) -> Model:
    """Return the model with estimated counts for a corpus that was never counted.

    They keep one lesson from overturning a common word everywhere, until the corpus is attached.
    strings: the pipeline's vocabulary, which spells the corpus's words.
    """
    if not any(UNRECORDED in stage.phrases.corpus.names for stage in model.stages):
        return model
    words = list(strings)
    stages = [
        replace(stage, phrases=replace(stage.phrases, corpus=_assumed_counts(stage, words)))
        for stage in model.stages
    ]
    return replace(model, stages=stages)


def _assumed_counts(stage: Stage, words: list[str]) -> Table:
    """Return a table with each word that was common in training, and the labels that the corpus had."""
    metric = stage.encoder.metric
    if "phrases" not in stage.scheme.priors:
        return Table()
    every = np.arange(len(words), dtype=np.int32)
    is_rare = metric.is_rare(lexical.spell(words), every) if metric else np.zeros(len(words), bool)
    common = [word for word, rare in zip(words, is_rare.tolist(), strict=True) if not rare]
    forms = [form for word in common for form in (word.lower(), word.title(), word.upper())]
    rows = np.arange(len(forms), dtype=np.int32)
    keys, _ = phrase_keys(spell(forms), rows, rows, rows + 1)
    # The key 0 is no word's. Its rows say only which labels the corpus had.
    labels = [UNRECORDED, *sorted({stage.scheme.spread(name)[0] for name in stage.fitted_sizes})]
    keys = np.concatenate([keys, np.zeros(len(labels), np.uint64)])
    names = [UNRECORDED] * len(forms) + labels
    table = Table().added(Mentions(keys, names, np.zeros(len(keys), np.int64), np.zeros(len(keys), bool), 0))
    return replace(table, counts=np.full(len(table), ASSUMED_COUNT, np.int32))
