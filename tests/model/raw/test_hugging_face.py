"""Hugging Face teachers, on a tiny BERT that is built to tag two words."""

import pytest
from helpers import blank, entities, marked

from spacy_sknn.doc.tokens import Text
from spacy_sknn.model.raw.hugging_face import spans_of
from spacy_sknn.model.raw.teacher import Teacher

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Ada", "Love", "##lace", "Rome"]
TAGS = {"Ada": "B-PER", "Love": "I-PER", "Rome": "B-LOC"}
RAW_TEXT = [f"{who} left Rome on day {i}" for i in range(20) for who in ("Ada Lovelace", "nobody")]


@pytest.fixture(scope="module", params=["float32", "bfloat16"])
def tagger(request, tmp_path_factory):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("bert")
    (folder / "vocab.txt").write_text("\n".join(PIECES))
    options = {"do_lower_case": False, "model_max_length": 16}
    transformers.BertTokenizerFast.from_pretrained(folder, **options).save_pretrained(folder)
    tags = ["O", *TAGS.values()]
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(PIECES), id2label=dict(enumerate(tags)), **sizes)
    model = transformers.BertForTokenClassification(config)
    rows = [tags.index(TAGS.get(piece, "O")) for piece in PIECES]
    model.bert.embeddings.word_embeddings.weight.data = 9 * torch.eye(4)[rows]
    model.classifier.weight.data = torch.eye(4)
    model.to(getattr(torch, request.param)).save_pretrained(folder)
    return str(folder)


def test_a_tagger_gives_its_own_labels(tagger):
    nlp, pipe = blank("sknn_ner")
    pipe.fit([], raw_text=RAW_TEXT, teacher=tagger, teacher_labels={"LOC": "CITY"})
    assert entities(nlp("Ada Lovelace left Rome on day 3")) == [("Ada Lovelace", "PER"), ("Rome", "CITY")]


def test_it_tags_past_its_window(tagger):
    words = ("\u200b", "Ada", "\n", "Lovelace", "left", "Rome") * 10
    text = Text(words, b"\1" * len(words), bytes(len(words)))
    [labels] = Teacher.create(tagger).label(blank("sknn_ner")[1].target, [text, text])
    assert labels == ["O", "B-PER", "L-PER", "O", "U-LOC"] * 20


def test_one_that_lacks_the_users_labels_says_so_and_lends_its_encoder(tagger):
    nlp, pipe = blank("sknn_ner")
    docs = [marked(nlp.vocab, "nobody left Rome/B-CITY on day 1")]
    with pytest.warns(UserWarning, match="lacks the labels CITY, so only its encoder.*teacher_labels"):
        pipe.fit(docs, raw_text=RAW_TEXT, teacher=tagger)
    assert pipe.labels == ("CITY",)


@pytest.mark.parametrize(
    "tags", ["A A O B A", "I-A I-A O I-B I-A", "B-A I-A O B-B B-A", "B-A E-A O S-B S-A", "B-A L-A O U-B U-A"]
)
def test_spans_are_read_from_any_scheme(tags):
    assert list(spans_of(tags.split())) == [(0, 2, "A"), (3, 4, "B"), (4, 5, "A")]
