"""What a default save holds, and what it does not."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import spacy
from helpers import ROOT, blank, entities, marked, output, sample, tagged, trained
from lessons import FACTORIES, lesson
from make_saved import CORPUS
from spacy.kb import InMemoryLookupKB
from spacy.lookups import Lookups
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

import spacy_sknn
from spacy_sknn.cli import main
from spacy_sknn.doc.tokens import Tokens
from spacy_sknn.features.inputs import KEYS_ONLY
from spacy_sknn.features.lexical import LOWER, TEMPLATES
from spacy_sknn.features.pipeline import Features
from spacy_sknn.metric.forward import RADIUS
from spacy_sknn.phrases.keys import word_keys
from spacy_sknn.search.memory import Memory
from spacy_sknn.storage import saving
from spacy_sknn.storage.container import FORMAT_VERSION, unpack, version_in

TOKEN_COLUMNS = {"vectors", "labels", "previous", "ends", "alive", "by_teacher"}


def shuffled(stage):
    """The same tokens, as if from other examples and places."""
    memory, rng = stage.memory, np.random.default_rng(0)
    parts = []
    for segment in memory.segments:
        records = segment.records
        order = rng.permutation(len(records))
        parts.append(replace(records[order], example=records.example, position=records.position))
    return replace(
        stage, memory=Memory.create(memory.space, parts[0] + parts[1], memory.n_fitted, memory.n_labels)
    )


@pytest.mark.parametrize("factory", FACTORIES)
def test_a_save_does_not_depend_on_where_its_tokens_came_from(factory):
    nlp, pipe = trained(factory)
    pipe.learn([lesson(factory, nlp.vocab)])
    model = pipe._model
    other = replace(model, stages=list(map(shuffled, model.stages)))
    assert saving.save(other, keep_text=False) == pipe.to_bytes()
    assert saving.save(other, keep_text=True) != saving.save(model, keep_text=True)


def test_a_token_is_saved_with_no_id_position_or_spelling():
    nlp, pipe = trained("sknn_ner")
    pipe.learn([marked(nlp.vocab, "Take quorple/B-DRUG daily")])
    pipe.learn_terms([{"label": "DRUG", "pattern": "zorbex"}])
    data = unpack(pipe.to_bytes())
    [stage] = data["stages"]
    assert set(stage["tokens"]) == TOKEN_COLUMNS
    assert stage["tokens"]["vectors"].shape[1] == stage["metric"]["width"]
    assert not [
        word
        for word in ("Brightwater", "quorple", "zorbex", "corpus/")
        if word in json.dumps(data, default=len)
    ]


def test_a_vector_s_noise_depends_on_all_the_words_of_its_example_and_on_nothing_else():
    nlp, pipe = trained("sknn_ner")
    start = "We all went there on the next day and met"
    ids = pipe.learn([marked(nlp.vocab, f"{start} {word}") for word in ("ЖЖЖ", "ЩЩЩ", "ЖЖЖ")], refit=False)
    [stage] = pipe._model.stages
    records = stage.memory.delta.records
    first, other, again = (records.vectors[records.rows_of(i)].astype(int) for i in ids)
    assert first.tolist() == again.tolist()
    # The metric cannot tell the last words apart, so the difference is that of two noises.
    lengths = np.linalg.norm(first - other, axis=1) / RADIUS / 2**0.5
    assert lengths.mean() == pytest.approx(stage.encoder.noise, rel=0.2) and lengths.min() > 0.05


def test_a_format_1_model_loses_its_spelling_when_it_is_saved_again():
    path = ROOT / "tests" / "saved" / "format-1"
    pipe = spacy.load(path, config={"components.sknn_ner.keep_text": False}).get_pipe("sknn_ner")
    data = unpack(pipe.to_bytes())
    [stage] = data["stages"]
    assert "private" not in data and set(stage["tokens"]) == TOKEN_COLUMNS
    assert stage["tokens"]["vectors"].shape[1] == stage["metric"]["width"]


@pytest.mark.parametrize("n_copies", [1, 3])
def test_the_metric_keeps_no_feature_that_ties_the_words_of_one_sentence(n_copies):
    nlp, pipe = blank("sknn_ner", epochs=2)
    secret = marked(nlp.vocab, "Quorple/B-PER zorbed vintle grusky plomb")
    shared = [marked(nlp.vocab, f"{word} folic/B-DRUG acid/I-DRUG") for word in ("Take", "Avoid")]
    pipe.fit([secret] * n_copies + shared)
    keys = unpack(pipe.to_bytes())["stages"][0]["metric"]["keys"]

    def held(doc):
        """Whether it has each word as itself, as the one before, and paired with the one before."""
        inputs = Features.lexical_only().of_tokens(Tokens.of_docs([doc]))
        by_word = inputs.by_word(KEYS_ONLY)[inputs.words]
        as_before = TEMPLATES.singles[:, :2].tolist().index([LOWER, -1])
        return np.isin([by_word[:, LOWER], by_word[:, as_before], inputs.token_keys()[:, 0]], keys)

    own, before, paired = held(secret)
    assert own.tolist() == [True, False, False, False, False] and not before.any() and not paired.any()
    assert held(shared[0])[2].tolist() == [False, False, True]


def counted(pipe, source, words):
    table = getattr(pipe._model.stages[0].phrases, source)
    return [word for word, key in zip(words, word_keys(words), strict=True) if list(table.counts_of(key))]


def test_only_the_examples_file_counts_the_words_that_a_sentence_merely_had(tmp_path):
    nlp, ner = blank("sknn_ner")
    ner.fit([*sample("sknn_ner", nlp.vocab), marked(nlp.vocab, "the vintle met Grusky/B-PER")])
    ids = ner.learn([marked(nlp.vocab, "she takes quorple/B-DRUG for her plomb")], refit=False)
    spacy_sknn.save(nlp, tmp_path / "model")
    shared, mine = spacy.load(tmp_path / "model"), spacy_sknn.load(tmp_path / "model")
    assert output(shared) == output(mine) == output(nlp)
    shared, mine = shared.get_pipe("sknn_ner"), mine.get_pipe("sknn_ner")
    taught, fitted = ["she", "quorple", "plomb"], ["the", "vintle", "Grusky"]
    assert (counted(shared, "lessons", taught), counted(shared, "corpus", fitted)) == (
        ["quorple"],
        ["the", "Grusky"],
    )
    assert (counted(mine, "lessons", taught), counted(mine, "corpus", fitted)) == (taught, fitted)
    before = shared.to_bytes()
    shared.attach([marked(nlp.vocab, "she takes quorple/B-DRUG for her plomb")])
    assert shared.to_bytes() == before == mine.to_bytes()
    shared.forget(ids, refit=False)
    assert not counted(shared, "lessons", taught)


def test_a_tagger_s_folder_has_no_count_for_a_lesson_s_words_with_their_usual_tags():
    nlp, pipe = trained("sknn_tagger")
    pipe.learn([tagged(nlp.vocab, "the/DT quorple/NEW")], refit=False)
    shared = blank("sknn_tagger")[1].from_bytes(pipe.to_bytes())
    assert counted(shared, "lessons", ["the", "quorple"]) == ["quorple"]


def spelled(folder, words):
    """Those of the words that any file in the folder spells, also in a model's compressed header."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    texts = [path.read_bytes().decode("latin-1") for path in files]
    texts += [json.dumps(unpack(path.read_bytes()), default=len) for path in files if version_in(path)]
    return [word for word in words if any(word.lower() in text.lower() for text in texts)]


def test_a_save_spells_no_word_of_any_text_even_over_an_older_folder(tmp_path):
    nlp, ner = trained("sknn_ner")
    nlp.add_pipe("sknn_tagger", config={"keep_text": True}).fit([tagged(nlp.vocab, "dropped/A zorbex/B")])
    ner.learn([marked(nlp.vocab, "Take quorple/B-DRUG")], refit=False)
    ner.forget(ner.learn([marked(nlp.vocab, "Avoid vintle/B-DRUG")], refit=False), refit=False)
    nlp("My card is 4929123456781234")
    secrets = ["zorbex", "quorple", "vintle", "4929123456781234"]
    nlp.to_disk(tmp_path / "model")
    assert spelled(tmp_path / "model", secrets) == secrets
    nlp.remove_pipe("sknn_tagger")
    spacy_sknn.save(nlp, tmp_path / "model")
    assert not spelled(tmp_path / "model", secrets)
    assert output(spacy.load(tmp_path / "model")) == output(nlp)


def test_the_command_spells_no_word_of_its_files(tmp_path):
    for name in "grusky", "plombic":
        (tmp_path / f"{name}.conll").write_text(f"Take O\n{name} B-DRUG\nnow O\n\n" * 3)
    files = [tmp_path / "grusky.conll", "--dev", tmp_path / "plombic.conll", "-o", tmp_path / "model"]
    main(["train", *map(str, files), "--target", "ner", "--lang", "en"])
    assert not spelled(tmp_path / "model", ["grusky", "plombic"])


def test_a_base_keeps_the_strings_that_it_needs(tmp_path):
    nlp = spacy.blank("en")
    for row, word in enumerate(["apple", "pear"]):
        nlp.vocab.set_vector(word, np.eye(2, dtype=np.float32)[row])
    nlp.add_pipe("tagger").initialize(lambda: [Example(doc := tagged(nlp.vocab, "a/ONLY-TAG"), doc)])
    lookups = Lookups()
    lookups.add_table("lemma_lookup", {"mice": "mouse"})
    nlp.add_pipe("lemmatizer", config={"mode": "lookup"}).initialize(lookups=lookups)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "FRUIT", "pattern": "apple", "id": "malus"}])
    nlp.add_pipe("sentencizer")
    kb = InMemoryLookupKB(nlp.vocab, 2)
    kb.add_entity("Q89-apple", 1, [1, 0])
    kb.add_alias("apple", ["Q89-apple"], [1.0])
    linker = nlp.add_pipe("entity_linker", config={"entity_vector_length": 2, "incl_context": False})
    linker.initialize(lambda: [Example(doc := tagged(nlp.vocab, "a/A"), doc)], kb_loader=lambda _: kb)
    nlp.add_pipe("sknn_pos").fit(sample("sknn_pos", nlp.vocab)[:5])
    nlp("quorple")
    spacy_sknn.save(nlp, tmp_path / "model")
    assert not spelled(tmp_path / "model", ["quorple"])
    loaded = spacy.load(tmp_path / "model")
    nearest = loaded.vocab.vectors.most_similar(np.array([[0, 1]], np.float32))[0].item()
    assert loaded.vocab.strings[nearest] == "pear"
    mice, apple = loaded("mice apple")
    assert (mice.tag_, mice.lemma_) == ("ONLY-TAG", "mouse")
    assert (apple.ent_type_, apple.ent_id_, apple.ent_kb_id_) == ("FRUIT", "malus", "Q89-apple")


@pytest.mark.parametrize(("version", "with_examples"), [(1, False), (2, False), (2, True)])
def test_an_older_pipeline_is_safe_once_the_command_has_taught_it(version, with_examples, tmp_path):
    old = ROOT / "tests" / "saved" / f"format-{version}"
    folder = shutil.copytree(old, tmp_path / "model")
    if with_examples:
        shutil.copy(old.with_suffix(".examples"), tmp_path / "model.examples")
    (tmp_path / "terms.csv").write_text("label,pattern\nPER,quorple\n")
    main(["learn", str(folder), "--terms", str(tmp_path / "terms.csv"), "--target", "ner"])
    assert "Turin" in (old / "vocab" / "strings.json").read_text()
    assert json.loads((folder / "vocab" / "strings.json").read_text()) == []
    assert {version_in(file) for file in folder.glob("*/model")} == {FORMAT_VERSION}
    assert entities(spacy.load(folder)("quorple")) == [("quorple", "PER")]


def test_an_older_pipeline_s_vectors_get_noise_whose_key_is_not_saved():
    old = ROOT / "tests" / "saved" / "format-2"
    [exact] = unpack((old / "sknn_ner" / "model").read_bytes())["stages"]
    pipe = spacy.load(old).get_pipe("sknn_ner")
    data = unpack(saving.save(pipe._model, keep_text=False))
    [stage] = data["stages"]
    assert not {*map(bytes, stage["tokens"]["vectors"])} & {*map(bytes, exact["tokens"]["vectors"])}
    assert pipe._model.stages[0].noise_key.hex() not in json.dumps(data, default=len)


def test_an_older_pipeline_s_tokens_are_found_without_a_refit():
    pipe = spacy.load(ROOT / "tests" / "saved" / "format-2").get_pipe("sknn_pos")
    metric = pipe._model.metric_identity
    assert pipe.attach([Doc(Vocab(), **sentence) for sentence in reversed(CORPUS)]) == 0
    assert pipe._model.metric_identity is metric
    assert all(example.state.can_forget for example in pipe._model.examples)
