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


@pytest.fixture(scope="session")
def words():
    return lambda docs: [[token.text for token in doc] for doc in docs]
