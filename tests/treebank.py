"""A generated treebank of toy French, with lemmas, elision, abbreviations and multiword tokens."""

import io
import random
from functools import cache

import spacy

from spacy_sknn import read_corpus
from spacy_sknn.tokenizer import LEARNED

NOUNS = ["chat", "chien", "jardin", "port", "train", "livre", "voisin", "pont", "porte-plume", "marché"]
VOWEL_NOUNS = ["arbre", "hôtel", "enfant", "avion"]
VERBS = ["parl", "pens", "rêv", "rest", "chant", "jou"]
NAMES = ["Dupont", "Martin", "Leroy"]
CONTRACTIONS = {("de", "le"): "du", ("à", "le"): "au", ("à", "les"): "aux", ("de", "les"): "des"}


def _noun_phrase(rng):
    """Whether it is plural, and its two words as (form, lemma, UPOS, features, relation)."""
    draw = rng.random()
    if draw < 0.15:
        name = rng.choice(NAMES)
        return False, [("M.", "monsieur", "NOUN", "_", "nmod"), (name, name, "PROPN", "_", None)]
    noun = rng.choice(VOWEL_NOUNS if draw < 0.3 else NOUNS)
    is_plural = draw > 0.7
    article = "l'" if draw < 0.3 else "les" if is_plural else "le"
    number = "Number=Plur" if is_plural else "Number=Sing"
    words = [(article, "le", "DET", number, "det"), (noun + "s" * is_plural, noun, "NOUN", number, None)]
    return is_plural, words


def _sentence(rng, number):
    is_plural, subject = _noun_phrase(rng)
    stem = rng.choice(VERBS)
    verb = (stem + ("ent" if is_plural else "e"), stem + "er")
    if rng.random() < 0.15:
        verb = ("vont" if is_plural else "va", "aller")
    preposition = rng.choice(["de", "à", "avec"])
    words = [
        *subject,
        (*verb, "VERB", "_", "root"),
        (preposition, preposition, "ADP", "_", "case"),
        *_noun_phrase(rng)[1],
        (mark := rng.choice("..!"), mark, "PUNCT", "_", "punct"),
    ]
    forms = [word[0] for word in words]
    forms[0] = forms[0].capitalize()
    lines = []
    text = ""
    contraction = CONTRACTIONS.get((forms[3], forms[4]))
    for i, (word, head) in enumerate(zip(words, [2, 3, 0, 6, 6, 3, 3], strict=True)):
        is_joined = forms[i].endswith("'") or i == 5
        if contraction and i == 3:
            lines.append("\t".join(["4-5", contraction, *"_" * 8]))
            text += contraction + " "
        elif not (contraction and i == 4):
            text += forms[i] + " " * (not is_joined)
        relation = word[4] or ("nsubj" if i == 1 else "obl")
        cells = i + 1, forms[i], *word[1:3], "_", word[3], head, relation, "_"
        lines.append("\t".join([*map(str, cells), "SpaceAfter=No" if is_joined else "_"]))
    comments = ["# newpar"] * (number % 5 == 0) + [f"# sent_id = {number}", f"# text = {text.strip()}"]
    return "\n".join([*comments, *lines]) + "\n\n"


@cache
def conllu(n_sentences=150, seed=0):
    rng = random.Random(seed)
    return "".join(_sentence(rng, number) for number in range(n_sentences))


def docs(vocab, text=None):
    return list(read_corpus(io.StringIO(text or conllu()), vocab, format="conllu"))


def blank(**settings):
    """With the learned tokenizer, which knows nothing yet."""
    return spacy.blank("xx", config={"nlp": {"tokenizer": {"@tokenizers": LEARNED, **settings}}})


@cache
def _saved_tokenizer():
    nlp = blank(keep_text=True)
    return nlp.tokenizer.fit(docs(nlp.vocab)).to_bytes()


def tokenizing():
    """A new pipeline whose tokenizer has been fitted on the treebank."""
    nlp = blank()
    nlp.tokenizer.from_bytes(_saved_tokenizer())
    return nlp
