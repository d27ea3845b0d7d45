import pytest
import spacy

from spacy_sknn import read_corpus


@pytest.fixture(scope="session")
def vocab():
    return spacy.blank("en").vocab


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save, vocab):
    return lambda name, content, **options: list(read_corpus(save(name, content), vocab, **options))


@pytest.fixture(scope="session")
def ents():
    return lambda docs: [[(ent.text, ent.label_) for ent in doc.ents] for doc in docs]


def _show(doc):
    """Entities as [words]TYPE and unlabelled words as word?, or else word/TAG."""
    if not doc.has_annotation("ENT_IOB"):
        return " ".join(f"{token.text}/{token.tag_ or token.pos_}" for token in doc)
    shown = [token.text + "?" * (not token.ent_iob) for token in doc]
    for entity in doc.ents:
        shown[entity.start] = "[" + shown[entity.start]
        shown[entity.end - 1] += "]" + entity.label_
    return " ".join(word for word, token in zip(shown, doc, strict=True) if not token.is_space)


@pytest.fixture
def shown(read):
    """What a file is read as, in one line."""
    return lambda name, content, **options: " / ".join(map(_show, read(name, content, **options)))


@pytest.fixture(scope="session")
def words():
    return lambda docs: [[token.text for token in doc] for doc in docs]
