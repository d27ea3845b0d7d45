"""Columns are chosen by what they hold, and odd rows do not stop a file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_sknn import read_corpus

pytestmark = pytest.mark.filterwarnings("error")

SENTENCES = [
    [("Mira", "NNP", "B-PER"), ("Tolvan", "NNP", "I-PER"), ("left", "VBD", "O"), (".", ".", "O")],
    [("Rain", "NN", "O"), ("hit", "VBD", "O"), ("Lima", "NNP", "B-LOC")],
]
ENTITIES = "[Mira Tolvan]PER left . / Rain hit [Lima]LOC"
TAGS = "Mira/NNP Tolvan/NNP left/VBD ./. / Rain/NN hit/VBD Lima/NNP"


def table(row, between="\n"):
    return between.join(
        "".join(row.format(s=s, i=i, w=w, t=t, e=e) + "\n" for i, (w, t, e) in enumerate(sentence, 1))
        for s, sentence in enumerate(SENTENCES, 1)
    )


@pytest.mark.parametrize(
    "row",
    [
        "{e}\t{w}",
        "{i}\t{w}\t{e}\tO",
        "{i}.0\t{w}\t{e}",
        "{w}\t{e}\tO\t",
        "{w}\t{e}\tchecked",
        "{i}\t{w}\t{e}\t-\tannotator1",
        "{w} {t} B-NP {e}",
        "{w} _ _ {e}",
        "doc{s} {i} {w} {t} {e}",
        "{w}\t\t{e}",
        '"{w}"\t"{e}"',
        '"{w}" "{e}"',
        "{w};{e}",
        "{w}, {e}",
        "{w}|{e}",
    ],
)
def test_entities_are_found_in_any_layout(shown, row):
    assert shown("a.txt", table(row)) == ENTITIES


@pytest.mark.parametrize("row", ["{t}\t{w}", "{i}\t{w}\t{t}", "{w}\t{t}\t_", "{w}/{t}"])
def test_tags_are_found_in_any_layout(shown, row):
    assert shown("a.txt", table(row)) == TAGS


@pytest.mark.parametrize("row", ["{i}\t{w}\t{e}", "{s}\t{w}\t{e}", "s{s}\t{i}\t{w}\t{e}"])
def test_numbers_part_sentences_where_no_blank_line_does(shown, row):
    assert shown("a.txt", table(row, between="")) == ENTITIES


@given(order=st.permutations(["{i}", "{w}", "{e}", "O", "_"]), separator=st.sampled_from("\t ;"))
def test_the_order_of_columns_makes_no_difference(tmp_path_factory, vocab, ents, order, separator):
    path = tmp_path_factory.getbasetemp() / "order.txt"
    path.write_text(table(separator.join(order)))
    assert ents(read_corpus(path, vocab)) == [[("Mira Tolvan", "PER")], [("Lima", "LOC")]]


def test_the_words_are_found_when_labels_are_not_read(read, words):
    assert words(read("a.txt", table("{e}\t{w}"), label_type="none"))[1] == ["Rain", "hit", "Lima"]


def test_tags_after_the_entities_are_read_too(read):
    token = read("a.txt", table("{w} {e} {t}"))[0][0]
    assert (token.ent_type_, token.tag_) == ("PER", "NNP")


def test_chunks_do_not_stand_in_for_entities_that_are_all_o(shown):
    assert shown("a.txt", "Rain NN B-NP O\nfell VBD B-VP O\n") == "Rain fell"


def test_entities_that_begin_far_down_a_file(read, ents):
    docs = read("a.txt", "rain O O\nfell O O\n\n" * 3000 + "Lima B-LOC O\n")
    assert ents(docs[-1:]) == [[("Lima", "LOC")]]


@pytest.mark.parametrize(
    ("row", "expected", "options"),
    [
        ("{w}\t{e}\t{e}", ENTITIES, "label_column=2 or label_column=1"),
        ("{w}\t{t}\tlemma", TAGS, "label_column=1 or label_column=2"),
    ],
)
def test_a_second_reading_is_named(shown, row, expected, options):
    with pytest.warns(UserWarning, match=options):
        assert shown("a.txt", table(row)) == expected


def test_an_inner_layer_gives_way_to_the_outer(shown):
    text = "Bank\tB-ORG\tO\nof\tI-ORG\tO\nOslo\tI-ORG\tB-LOC\nin\tO\tO\nLima\tB-LOC\tO\n"
    with pytest.warns(UserWarning, match="label_column=1 or label_column=2"):
        assert shown("a.tsv", text) == "[Bank of Oslo]ORG in [Lima]LOC"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Al\tnoun\tname\tB-P\nsaw\tverb\tO\nBo\tnoun\tname\tB-P\n", "[Al]P saw [Bo]P"),
        ("Al\tB-P\tQ42\nsaw\tO\nit\tO\n", "[Al]P saw it"),
        ("Al\t\tB-P\nsaw\tO\nit O\n", "[Al]P saw it"),
        ("in O\nNew York B-LOC\nnow O\n", "in [New York]LOC now"),
        ("-DOCSTART- -X- O\nAl -X- _ B-First Name\nran -X- _ O\n", "[Al]First Name ran"),
    ],
)
def test_ragged_rows(shown, text, expected):
    assert shown("a.txt", text) == expected


def test_a_ragged_row_with_two_readings_is_named(shown):
    with pytest.raises(ValueError, match=r"line 2: .* has 3 cells .* split the columns by tabs"):
        shown("a.txt", "a O\nAl B-First Name\nb O\n")


def test_ordinary_faults_are_counted_in_one_warning(shown):
    text = "My own corpus\n#\tsource\t2020\nAl\tB-P\n \tO\nran\n# unsure here\n#tag\tO\nhome\tO\n"
    counts = "title lines: 1, comment lines: 2, blank words: 1, labels of rows that end too soon: 1"
    with pytest.warns(UserWarning, match=counts) as caught:
        assert shown("a.txt", text) == "[Al]P ran? #tag home"
    assert len(caught) == 1


def test_a_language_prefix_on_every_word_is_removed(shown):
    with pytest.warns(UserWarning, match=r"language prefix \(like en:\): 7"):
        assert shown("a.txt", table("zh-min-nan:{w}\t{e}")) == ENTITIES
    assert shown("a.txt", "re:work\tO\nAl\tB-P\n") == "re:work [Al]P"


def test_a_file_without_breaks_is_cut_outside_entities(read, words, ents):
    text = "St B-LOC\n. I-LOC\nOlav I-LOC\nfell O\n! O\n) O\n" * 100
    with pytest.warns(UserWarning, match="sentence breaks added where there were none: 99"):
        assert words(read("a.txt", text)) == [["St", ".", "Olav", "fell", "!", ")"]] * 100
    with pytest.warns(UserWarning, match="sentence breaks added"):
        docs = read("a.txt", "Al B-P\nBo I-P\nCy I-P\n" * 300)
    assert max(map(len, docs)) == 201
    assert [entity for found in ents(docs) for entity in found] == [("Al Bo Cy", "P")] * 300


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Al|B-P ran|O\nto|O Oslo|B-LOC\n", "[Al]P ran / to [Oslo]LOC"),
        ("Al|NNP|B-P ||SYM|O\n", "[Al]P |"),
        ("1/2/CD cup/NN //SYM\n", "1/2/CD cup/NN //SYM"),
        ("snake_case_NN runs_VBZ\n", "snake_case/NN runs/VBZ"),
    ],
)
def test_words_joined_to_their_labels(shown, text, expected):
    assert shown("a.txt", text) == expected


def test_a_double_spaced_file(shown):
    assert shown("a.txt", table("{w} {e}").replace("\n", "\r\r\n")) == ENTITIES


def test_labels_with_suffixes(shown):
    assert shown("a.txt", "Al PER-B\nBo PER-I\nCy PER-B\nran O\n") == "[Al Bo]PER [Cy]PER ran"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "Al ran\tB-P O\n"),
        ("a.csv", 'sentence,word_labels\nAl ran,"B-P,O"\n'),
        ("a.csv", ",0,1\n0,Al,B-P\n1,ran,O\n"),
        ("a.csv", "word,tag,senses\nAl,B-P,['name']\nran,O,['move']\n"),
        ("a.json", '[[["Al", "B-P"], ["ran", "O"]]]'),
        ("a.jsonl", '{"sentence": ["Al", "ran"], "bio": ["B-P", "O"]}'),
        ("a.jsonl", '{"text": "Al ran", "label": [[0, 2, "P"]], "annotations": [{"user": 1}]}'),
    ],
)
def test_words_and_labels_under_other_names(shown, name, text):
    assert shown(name, text) == "[Al]P ran"
