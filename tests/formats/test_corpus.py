import gzip
import io
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

from spacy_sknn import read_corpus
from spacy_sknn.formats.source import MAX_LINE_CHARS, MAX_TOKENS, Source

SAMPLES = {
    "a.conllu": "1\tZoë\t_\t_\tN\t_\t_\t_\t_\t_\n\n1\tran\t_\t_\tV\t_\t_\t_\t_\t_\n",
    "a.conll": "Zoë N\n\nran V\n",
    "a.csv": "word,tag\nZoë,N\n\nran,V\n",
    "a.tsv": "word\ttag\nZoë\tN\n\nran\tV\n",
    "a.jsonl": '{"tokens": ["Zoë"], "tags": ["N"]}\n{"tokens": ["ran"], "tags": ["V"]}\n',
}
EXPECTED = [[("Zoë", "N")], [("ran", "V")]]


def tagged(docs):
    return [[(token.text, token.tag_) for token in doc] for doc in docs]


@pytest.mark.parametrize(("name", "text"), SAMPLES.items())
def test_files_as_people_save_them(read, vocab, name, text):
    for variant in "\ufeff" + text, text.replace("\n", "\r\n"), f"\n \n{text}\n\n", text.rstrip():
        assert tagged(read(name.upper(), variant)) == EXPECTED
        assert tagged(read_corpus(io.StringIO(variant), vocab)) == EXPECTED
    assert tagged(read(f"{name}.gz", gzip.compress(text.encode()))) == EXPECTED
    assert tagged(read(name, f"\ufeff{text}\ufeff{text}")) == EXPECTED * 2
    with pytest.warns(UserWarning, match=f"{name} holds no sentences"):
        assert read(name, "") == []


@pytest.mark.parametrize(("name", "text"), SAMPLES.items())
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, name, text, encoding):
    with pytest.raises(ValueError, match=rf"{name}, line \d: .*(name its encoding|is UTF-16)"):
        read(name, text.encode(encoding))
    assert tagged(read(name, text.encode(encoding), encoding=encoding)) == EXPECTED


def test_the_line_of_a_bad_byte(read):
    with pytest.raises(ValueError, match="line 5001: the text is not valid utf-8"):
        read("a.conll", b"word O\n" * 5000 + b"caf\xe9 O\n")


def test_a_broken_gzip_file(read):
    for data in gzip.compress(b"a O\n" * 1000)[:-12], b"a O\n":
        with pytest.raises(ValueError, match=r"a.conll.gz is not a whole gzip file"):
            read("a.conll.gz", data)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "#FORMAT=WebAnno TSV 3.3\n\n1-1\t0-2\tAl\t_\n", "WebAnno TSV.*Export it as CoNLL"),
        ("a.gold", "#begin document (d); part 0\nd 0 0 Al NNP (P)\n", "CoNLL-2012.*word_column=3"),
        ("a.json", '[{"id": 0, "paragraphs": []}]', "spaCy 2's training format.*spacy convert"),
        ("a.xls", b"\xd0\xcf", "Save it as .xlsx"),
        ("a.txt", "It rained all day.\nWe left.\nNobody was at the harbour.\n", "running text"),
        ("a.csv", "text,label\nIt was a good film,good\n", "text holds whole sentences"),
    ],
)
def test_what_is_not_read_is_named(read, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(name, text)


def test_a_folder_gives_each_corpus_once(save, tmp_path, vocab, words):
    save("a.conll", "one X\n")
    save("a.conll.gz", gzip.compress(b"one X\n"))
    save("b.conll.gz", gzip.compress(b"two X\n"))
    save("c.txt", "three")
    save("c.ann", "T1\tN 0 5\tthree\n")
    save("d.json", '[["four", {"entities": []}]]')
    save("labels.json", '{"labels": ["O", "B-N"]}')
    with pytest.warns(UserWarning, match=r"gzipped copies.*: 1, files that hold no corpus \(.json\): 1"):
        assert words(read_corpus(tmp_path, vocab)) == [["one"], ["two"], ["three"], ["four"]]


def test_folders(save, tmp_path, vocab):
    for name in "README.txt", "stats.xml", ".git/x.txt":
        save(name, "not a\ncorpus")
    save("b/z.CONLL", "-DOCSTART- O\nlast X\n")
    save("a.csv", SAMPLES["a.csv"])
    with pytest.warns(UserWarning, match=r"\(.txt\): 1.*\(.xml\): 1"):
        corpus = read_corpus(tmp_path, vocab)
    assert tagged(corpus) == [*EXPECTED, [("last", "X")]]
    assert corpus.skipped["-DOCSTART- lines"] == 1


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("absent.conll", {}, "absent.conll does not exist"),
        ([__file__, "absent.conll"], {}, "absent.conll does not exist"),
        ([], {}, "at least one path"),
        (io.BytesIO(), {}, "text mode"),
        (__file__, {"format": "xml"}, "format takes .* not 'xml'"),
        (__file__, {"encoding": "utf-9"}, "'utf-9' is unknown"),
        (__file__, {"ignore": "upos"}, "ignore must be a list"),
    ],
)
def test_mistakes_fail_at_the_call(vocab, path, options, message):
    with pytest.raises(ValueError, match=message):
        read_corpus(path, vocab, **options)


@pytest.mark.parametrize("text", [*SAMPLES.values(), "a O\n\n"])
def test_a_stream_is_not_read_to_its_end_first(vocab, text):
    stream = io.StringIO((text + "\n") * (3_000_000 // len(text)))
    assert len(next(read_corpus(stream, vocab))) == 1
    assert stream.tell() < 1_100_000


def test_a_stream_goes_on_past_its_preview(vocab):
    text = "".join(f"{i}{'w' * 2000} O\n\n" for i in range(600))
    assert [doc[0].text.rstrip("w") for doc in read_corpus(io.StringIO(text), vocab)] == [
        *map(str, range(600))
    ]


def test_limits(read):
    assert len(read("a.conll", "a O\n\n" + "a O\n" * MAX_TOKENS)[1]) == MAX_TOKENS
    with pytest.raises(ValueError, match=r"line 100001: .* limit of 100,000 tokens"):
        read("a.conll", "a I-X\n" * (MAX_TOKENS + 1))
    with pytest.raises(ValueError, match=r"line 1: .* limit of 5,000,000 characters"):
        read("a.conll.gz", gzip.compress(b"a" * (MAX_LINE_CHARS + 1)))
    with pytest.raises(ValueError, match=r"line 1: .* limit of 5,000,000 characters"):
        read("a.jsonl", '{"text": "' + "a" * MAX_LINE_CHARS + '"}')


def test_spacy_files_are_cut_into_sentences_but_not_through_an_entity(read, vocab, words, ents):
    doc = Doc(vocab, list("abcde"), sent_starts=[1, -1, 1, 1, 1], ents=["O", "B-X", "I-X", "O", "B-Y"])
    doc.spans["sc"] = [Span(doc, 3, 4, "Z")]
    data = DocBin(docs=[doc, Doc(vocab, ["no", "starts"])]).to_bytes()
    docs = read("a.spacy", data)
    assert words(docs) == [["a", "b", "c"], ["d"], ["e"], ["no", "starts"]]
    assert ents(docs) == [[("b c", "X")], [], [("e", "Y")], []]
    assert [[span.text for span in doc.spans["sc"]] for doc in docs[:3]] == [[], ["d"], []]
    with pytest.raises(ValueError, match=r"a.spacy is not a whole .spacy file"):
        read("a.spacy", data[:-9])


def test_previews_of_a_stream_are_independent_and_consume_nothing():
    source = Source(io.StringIO("a\nb\nc\n"), "utf-8")
    lines = [(1, "a"), (2, "b"), (3, "c")]
    first = source.preview()
    assert next(first) == lines[0]
    assert list(source.dry_run().lines()) == lines
    assert list(first) == lines[1:]
    assert list(source.lines()) == lines


def test_config_reader(save):
    settings = {
        "@readers": "spacy_sknn.Corpus.v1",
        "path": str(save("a.txt", "can't V O\n")),
        "label_column": 1,
    }
    reader = spacy.registry.resolve({"train": settings})["train"]
    nlp = spacy.blank("en")
    for _ in range(2):
        (example,) = reader(nlp)
        assert tagged([example.predicted, example.reference]) == [[("can't", "")], [("can't", "V")]]


def test_the_entry_point_is_found_and_light():
    code = (
        "import spacy, sys; spacy.registry.readers.get('spacy_sknn.Corpus.v1');"
        "print(*sorted(m for m in sys.modules if m.startswith('spacy_sknn.formats.')))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "spacy_sknn.formats.reader"
    ]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ewt/test.conllu", (2077, 25094, 0)),
        ("vi_vtb/test.conllu", (800, 11692, 0)),
        ("conll2003/test.txt", (3453, 46435, 5648)),
        ("wnut17/train.conll", (3394, 62730, 1975)),
    ],
)
def test_public_corpora(data, vocab, name, counts):
    docs = list(read_corpus(data / name, vocab))
    assert (len(docs), sum(map(len, docs)), sum(len(doc.ents) for doc in docs)) == counts
