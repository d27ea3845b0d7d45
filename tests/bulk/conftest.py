import pytest
from helpers import CORPUS, sample, trained


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bulk") / "model"
    trained("sknn_ner")[0].to_disk(folder)
    return folder


@pytest.fixture
def texts(tmp_path):
    """Six files of raw text in two subfolders, and a corpus."""
    folder, lines = tmp_path / "texts", [doc.text for doc in sample("sknn_pos", trained("sknn_ner")[0].vocab)]
    for i in range(6):
        file = folder / "ab"[i % 2] / f"{i // 2}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(lines[i::6]), "utf-8")
    (folder / "dev.conllu").write_bytes((CORPUS / "dev.conllu").read_bytes())
    return folder


@pytest.fixture
def contents():
    """Every file and, with None, every folder: hidden ones too."""
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }
