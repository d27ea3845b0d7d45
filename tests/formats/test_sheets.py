import pytest


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'word,tag\nAl,B-P\n",",O\n,\n"""",O\n'),
        ("a.csv", 'My "corpus", 2024;;\n;;\nSENTENCE;Token;Label\n1;Al;B-P\n;;\n1;,;O\n2;"""";O\n'),
        (
            "a.csv",
            ',Sentence #,Word,POS,Tag\n0,Sentence: 1,Al,NNP,B-P\n1,,",",",",O\n2,Sentence: 2,"""",Q,O\n',
        ),
        ("a.tsv", 'Label\tWord\nB-P\tAl\nO\t","\n\t\nO\t""""\n'),
        ("a.tsv", 'word\ttag\nAl\tB-P\n,\tO\n\nword\ttag\n"\tO\n'),
        ("a.csv", 'Wort;Art\nAl;B-P\n,;O\n;\n"""";O\n'),
        ("a.csv", 'Al,B-P\n,,O\n\n"""",O\n'),
        ("a.csv", 'nr,text,BIO\n1,Al,B-P\n2,",",O\n1,"""",O\n'),
        ("a.csv", 'doc_id,sentence_id,word,tag\na,1,Al,B-P\na,1,",",O\nb,1,"""",O\n'),
        ("a.csv", """tokens,ner_tags\n"['Al', ',']","['B-P', 'O']"\n"['""']",['O']\n"""),
        ("a.csv", """tokens,ner_tags\n"['Al' ',']",['B-P' 'O']\n"['""']",['O']\n"""),
        ("a.csv", 'text,labels\n"Al ,",B-P O\n"""",O\n'),
        ("a.tsv", 'Al\tB-P\n,\tO\n\n"\tO\n'),
        ("a.txt", 'word tag\nAl B-P\n, O\n\n" O\n'),
    ],
)
def test_layouts(read, words, ents, name, text):
    docs = read(name, text)
    assert (words(docs), ents(docs)) == ([["Al", ","], ['"']], [[("Al", "P")], []])


def test_each_label_column_goes_to_its_own_annotation(read):
    token = read("a.csv", "word,xpos,upos,ner\nAl,NNP,PROPN,B-P\n")[0][0]
    assert (token.tag_, token.pos_, token.ent_type_) == ("NNP", "PROPN", "P")


def test_choice_of_columns(read, ents):
    expected = [[("Al", "P")]]
    assert ents(read("a.csv", "Wort;Art\nAl;B-P\n", word_column="wort", label_column="Art")) == expected
    assert ents(read("a.csv", "Al;B-P\n", word_column=0)) == expected
    assert ents(read("a.csv", "word,tag,label\nAl,B-P,O\n", label_column="tag")) == expected


def test_words_are_taken_literally(read, words):
    assert words(read("a.csv", "word,tag\nNA,X\n007,X\n'-',X\n")) == [["NA", "007", "'-'"]]
    assert words(read("a.tsv", "Token\nonly\n,\n")) == [["only", ","]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Al,name\n", "line 1: found no header"),
        ("word,tag\na,O\ntag,word\nO,b\n", "line 3: .* in another order"),
        ("id,word,tag\n1,a,O\n2\n", "line 3: .* has 1 cells where the file has 3"),
        ('word,tag\n",O\nb,O\n', "line 2: the row is not valid CSV"),
        ('word,tag\n",O\nb,O\n",O\n', "line 2: the word is ',O"),
        ("word,tag,label\nAl,B-P,O\n", "line 2: 'tag' and 'label' both hold entities"),
        ("word,token,tag\na,b,O\n", "line 1: the header .* leaves a choice"),
    ],
)
def test_errors(read, text, message):
    with pytest.raises(ValueError, match=f"a.csv, {message}"):
        read("a.csv", text)
