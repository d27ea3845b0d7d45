import pytest


def column(labels):
    return "".join("\n" if label == "/" else f"w{i}\t{label}\n" for i, label in enumerate(labels.split()))


@pytest.mark.parametrize(
    "labels",
    [
        "B-EU-LAW I-EU-LAW B-EU-LAW O B-creative-work",
        "I-EU-LAW I-EU-LAW B-EU-LAW O I-creative-work",
        "B-EU-LAW E-EU-LAW S-EU-LAW O S-creative-work",
        "B-EU-LAW L-EU-LAW U-EU-LAW O U-creative-work",
    ],
)
def test_schemes(read, ents, labels):
    docs = read("a.conll", column(labels))
    assert ents(docs) == [[("w0 w1", "EU-LAW"), ("w2", "EU-LAW"), ("w4", "creative-work")]]
    assert not docs[0].has_annotation("TAG")


def test_io_labels(read, ents):
    expected = [[("w0 w1", "A"), ("w2", "X")]]
    assert ents(read("a.conll", column("I-A I-A I-X O"))) == expected
    assert ents(read("a.conll", column("A A X O"), label_type="entities")) == expected


@pytest.mark.parametrize("n_first", [1, 3000])
def test_the_whole_file_decides_what_its_labels_are(read, n_first):
    def first(start, end):
        token = read("a.conll", column(f"{start} / " * n_first + end))[0][0]
        return token.ent_iob_, token.tag_, token.pos_

    assert first("O", "B-PER") == ("O", "", "")
    assert first("O", "-LRB- V") == ("", "O", "")
    assert first("NOUN", "VERB _") == ("", "NOUN", "NOUN")
    assert first("NOUN", "NN " * 400) == ("", "NOUN", "")


def test_a_stray_label_is_reported(read):
    with pytest.raises(ValueError, match=r"a.conll, line 3: 'BPER' stands among entity labels"):
        read("a.conll", column("B-PER O BPER O"))
    with pytest.warns(UserWarning, match=r"except for \['NOUM'\]"):
        read("a.conll", column("NOUN " * 20 + "NOUM"))


def test_missing_labels(read):
    assert [t.ent_iob_ for t in read("a.conll", column("B-A _ - O"))[0]] == ["B", "", "", "O"]
    (doc,) = read("a.txt", "just\nwords\n")
    assert [(t.text, t.tag_, t.ent_iob) for t in doc] == [("just", "", 0), ("words", "", 0)]


@pytest.mark.filterwarnings("ignore:.*comment lines")
@pytest.mark.parametrize(
    "text",
    [
        '-DOCSTART- -X- O O\n\n#\tO\nAl\tB-P\n\t\n"\tO\n',
        '# id 7 news\n#\tO\t\nAl \tB-P\n-DOCSTART-\n"\tO',
        '# sent_id = 1\n# x O\n  Al   x  B-P \n \n\n" x\tO\n',
    ],
)
def test_layouts(read, words, ents, text):
    docs = read("a.txt", text)
    assert (words(docs), ents(docs)) == ([["#", "Al"], ['"']], [[("Al", "P")], []])


def test_words_hold_spaces_between_tabs(read, words):
    assert words(read("a.conll", "Hà Nội\tNp\n# a = b\tX\n")) == [["Hà Nội", "# a = b"]]


def test_choice_of_columns(read):
    text = "1 cats NNS B-NP\n2 nap VBP B-VP\n"
    (doc,) = read("a.txt", text, word_column=1, label_column=-2)
    assert [(t.text, t.tag_) for t in doc] == [("cats", "NNS"), ("nap", "VBP")]
    with pytest.raises(ValueError, match="label_column is 4, but the columns here are 0 to 3"):
        read("a.txt", text, word_column=1, label_column=4)


def test_other_ways_to_write_outside(read, ents):
    assert ents(read("a.conll", column("B-PER 0 0 O"))) == [[("w0", "PER")]]
    assert ents(read("a.conll", column("B-PER OTHER OTHER"))) == [[("w0", "PER")]]
    assert ents(read("a.conll", column("PER Other LOC"), label_type="entities")) == [
        [("w0", "PER"), ("w2", "LOC")]
    ]
    assert ents(read("a.conll", column("OTHER O"), label_type="entities")) == [[("w0", "OTHER")]]


def test_types_without_prefixes_are_read_both_ways(read, ents):
    with pytest.warns(UserWarning, match="label_type='entities' or label_type='tags'"):
        (doc,) = read("a.conll", column("PER PER O O LOC"))
    assert ents([doc]) == [[("w0 w1", "PER"), ("w4", "LOC")]]
    assert doc[0].tag_ == "PER"


def test_numbered_labels_take_their_names(read, ents):
    assert ents(read("a.conll", column("1 2 0"), label_names=["O", "B-P", "I-P"])) == [[("w0 w1", "P")]]


def test_labels_that_look_alike(read, ents):
    with pytest.warns(UserWarning, match=r"'LOC' \(2\) and 'loc' \(1\) are learned as different"):
        read("a.conll", column("B-LOC B-loc B-LOC"))
    assert ents(read("a.conll", column("B-Cité I-Cite\u0301"))) == [[("w0 w1", "Cité")]]


def test_blanks_in_place_of_o_are_reported(read):
    with pytest.warns(UserWarning, match="none has O"):
        read("a.conll", "Al\tB-P\nran\t\nfar\t\n")
