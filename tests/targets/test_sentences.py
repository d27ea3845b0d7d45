"""Sentence boundaries."""

import pytest
import spacy
import srsly
import treebank
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_sknn.doc.tokens import Text, Tokens
from spacy_sknn.features.sources import create_source

SENTENCES = ["Le chat parle avec M. Martin.", "M. Leroy reste avec le chien!", "Les ponts vont avec le port."]
TEXT = " ".join(SENTENCES)


@pytest.fixture(scope="module")
def saved():
    nlp = spacy.blank("xx")
    return nlp.add_pipe("sknn_senter", config={"keep_text": True}).fit(treebank.docs(nlp.vocab)).to_bytes()


def pipeline(saved, **config):
    nlp = treebank.tokenizing()
    nlp.add_pipe("sknn_senter", config=config).from_bytes(saved)
    return nlp


def sentences(doc):
    return [sentence.text for sentence in doc.sents]


def test_it_learns_from_single_sentences_where_they_end(saved):
    doc = pipeline(saved)(TEXT)
    assert sentences(doc) == SENTENCES
    assert all(token.is_sent_start is not None for token in doc)


def test_whitespace_stays_with_the_sentence_before_it(saved):
    nlp = pipeline(saved)
    first, second, _ = SENTENCES
    assert sentences(nlp(f"\n {first}\n\n{second}\n")) == [f"\n {first}\n\n", f"{second}\n"]
    assert [sentences(nlp(text)) for text in ("", " \n", "chat")] == [[], [" \n"], ["chat"]]


def test_a_doc_is_split_alike_in_any_batch(saved):
    nlp = pipeline(saved)
    texts = ["Le chat (", TEXT, "parle\n", TEXT[:40]]
    for doc, text in zip(nlp.pipe(texts), texts, strict=True):
        assert [t._.sknn_confidence for t in doc] == [t._.sknn_confidence for t in nlp(text)]


@pytest.mark.parametrize("overwrite", [False, True])
def test_boundaries_that_are_set_stay_unless_it_overwrites(saved, overwrite):
    nlp = pipeline(saved, overwrite=overwrite)
    doc = nlp.make_doc(TEXT)
    doc[2].is_sent_start = True
    doc[7].is_sent_start = False
    starts = [sentence.start for sentence in nlp(doc).sents]
    assert starts == ([0, 7, 14] if overwrite else [0, 2, 14])


def test_a_parsed_doc_keeps_its_sentences(saved):
    nlp = pipeline(saved, overwrite=True)
    doc = Doc(nlp.vocab, words=["chat", ".", "Le", "chien"], heads=[0, 0, 0, 0], deps=["dep"] * 4)
    assert len(sentences(nlp(doc))) == 1


def test_a_taught_text_comes_back_as_taught(saved):
    nlp = pipeline(saved)
    lesson = nlp.make_doc(TEXT)
    for token in lesson:
        token.is_sent_start = token.i in (0, 14)
    nlp.get_pipe("sknn_senter").learn([lesson])
    assert sentences(nlp(TEXT)) == [" ".join(SENTENCES[:2]), SENTENCES[2]]


def test_taught_sentences_come_back_inside_a_paragraph(saved):
    nlp = pipeline(saved)
    taught = ["Le livre joue avec", "le chien. Le pont reste"]
    lessons = list(map(nlp.make_doc, taught))
    for token in (token for lesson in lessons for token in lesson):
        token.is_sent_start = token.i == 0
    nlp.get_pipe("sknn_senter").learn(lessons)
    expected = [SENTENCES[0], *taught, SENTENCES[1]]
    assert sentences(nlp(" ".join(expected))) == expected


def test_a_new_line_ends_a_sentence_where_the_corpus_has_it_so():
    heading = "# newpar\n" + "".join(f"{i}\t{w}" + "\t_" * 8 + "\n" for i, w in enumerate(["Le", "chat"], 1))
    corpus = treebank.conllu().replace("# newpar\n", heading + "\n# newpar\n")
    nlp = treebank.tokenizing()
    nlp.add_pipe("sknn_senter").fit(treebank.docs(nlp.vocab, corpus))
    assert sentences(nlp(f"Le chat\n{SENTENCES[0]}")) == ["Le chat\n", SENTENCES[0]]


def habits_at(vocab, corpus, texts):
    """For each text, the features that habits give the gap after its first word."""
    source = create_source("spacing", {})
    source.state = source.bind(None)

    def as_texts(sentences):
        some = [sentence.split() for sentence in sentences]
        return [Text(tuple(words), b"\1" * len(words), b"\1" + b"\xff" * (len(words) - 1)) for words in some]

    source.survey(Tokens.of_texts(as_texts(corpus)))
    docs = [text.to_doc(vocab) for text in as_texts(texts)]
    source.annotator(None, as_texts(texts), False)(docs)
    return [source(Tokens.of_docs([doc]))[0, -3:].tolist() for doc in docs]


def test_a_teachers_raw_text_leaves_no_hash_of_a_sentence(saved):
    nlp = spacy.blank("xx")
    raw = [f"Le chat {i} parle avec le chien. Le pont reste." for i in range(50)]
    senter = nlp.add_pipe("sknn_senter")
    senter.fit(treebank.docs(nlp.vocab), raw_text=raw, teacher=pipeline(saved))
    sample = senter._model.examples.sample.tokens
    digests = sample.digests(sample.starts)
    packed = srsly.msgpack_dumps(senter._model.features.sources[0].state)
    assert len(digests) and not any(digest.tobytes() in packed for digest in digests)


def test_words_with_like_habits_have_like_features():
    corpus = ["The cat met Ann", "A dog met Bob", "The dog ran", "A cat ran"]
    the, a, ann, bob, new = habits_at(Vocab(), corpus, ["x The", "x A", "x Ann", "x Bob", "x Zed"])
    assert the == a != ann == bob != new != the


def test_a_word_of_the_corpus_has_no_habit_from_its_own_case():
    own, other, new = habits_at(Vocab(), ["x Ann y", "z"], ["x Ann y", "w Ann y", "w Zed y"])
    assert own == new != other


def test_docs_without_boundaries_teach_nothing():
    nlp = spacy.blank("xx")
    with pytest.raises(ValueError, match="sentence boundaries"):
        nlp.add_pipe("sknn_senter").fit([nlp.make_doc(TEXT)])
