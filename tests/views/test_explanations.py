"""An explanation as a table and as a page."""

import math
import re
from dataclasses import replace
from html.parser import HTMLParser
from unicodedata import category

import pytest
from helpers import trained
from hypothesis import given
from hypothesis import strategies as st

from spacy_sknn.core.explanation import Neighbour, Rival, TokenExplanation
from spacy_sknn.core.graph import START
from spacy_sknn.views import Explanation, explanation_page, explanation_table, plain
from spacy_sknn.views.text import cells

AWKWARD = [
    "</form><script>",
    '"><img src=x>',
    "&amp;",
    "{{7*7}}",
    "\x1b[2J",
    "\u202eab",
    "東京",
    "שלום",
    "\ud800",
]


def token(word="cat", label="NOUN", confidence=0.99, words=("a", "dog", "ran")):
    near = [Neighbour(7, 1, 0.25, words and list(words))]
    rival = Rival(label + "2", 0.5, [Neighbour(8, 2, 0.75, words and list(words))])
    return TokenExplanation(word, " ", label, confidence, "search", START, False, 0.25, near, rival)


def explain(*tokens):
    return Explanation(tokens, "tagger")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_plain_spells_out_controls_and_leaves_writing_alone():
    assert plain("a\n\x1b[0m\x9b\u202e\u200b") == r"a\n\x1b[0m\x9b\u202e\u200b"
    assert plain(text := "می\u200cخواهم 👩\u200d🔬 東京 é \\") == text


def test_the_table_has_the_label_the_rival_and_their_sentences():
    lines = explanation_table(explain(token(), token("saw", confidence=0.8999)), width=80).splitlines()
    assert [" ".join(line.split()) for line in lines[1:4]] == [
        "cat NOUN 99% 0.25 7 a [dog] ran",
        "or NOUN2 +0.50 0.75 8 a dog [ran]",
        "? saw NOUN 89% 0.25 7 a [dog] ran",
    ]


def test_a_rival_bundle_of_features_shows_where_it_differs():
    assert "or …|Person=32 " in str(explain(token(label="Case=Nom|Number=Sing|POS=PRON|Person=3")))


def test_wide_and_combining_characters_keep_the_columns():
    lines = explanation_table(explain(token("abcd"), token("東京"), token("e\u0301")), width=80).splitlines()
    assert [lines[i].index("NOUN") for i in (1, 3, 5)] == [9, 7, 10]


@given(
    st.lists(st.text(min_size=1) | st.sampled_from([*AWKWARD, "語" * 99]), min_size=5), st.integers(40, 140)
)
def test_any_table_fits_its_width_and_holds_no_controls(words, width):
    explanation = explain(token(words[0], words[1], 0.5, words[2:]), token())
    table = explanation_table(explanation, width=width)
    assert all(cells(line) <= width for line in table.split("\n"))
    assert not {category(c) for c in table.replace("\n", "")} & {"Cc", "Cs", "Zl", "Zp"}
    coloured = explanation_table(explanation, width=width, colour=True)
    assert coloured != table == re.sub(r"\x1b\[[0-9;]+m", "", coloured)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_on_the_page(text):
    def page(text):
        item = replace(token(text, text, words=[text] * 3), previous=text)
        return explanation_page([Explanation([item], text), explain(token())]).encode().decode()

    assert Page(page(text)).tags == Page(page("word")).tags
    assert Page(page(text)).text == Page(page("WORD")).text.replace("WORD", plain(text))


def test_doubtful_tokens_stand_out_and_the_worst_is_open():
    page = Page(explain(token(), token(confidence=0.8), token(confidence=0.4)).to_html())
    assert [a.get("class") for tag, a in page.tags if tag == "label"] == [None, "doubt", "doubt"]
    assert ["checked" in a for tag, a in page.tags if tag == "input"] == [False, False, True]
    assert page.text.count("a dog ran") == 3 + 3  # labels and rivals


def test_without_text_the_id_and_the_remedy_are_shown():
    explanation = explain(token(words=None))
    for text in str(explanation), Page(explanation.to_html()).text:
        assert "token 1" in text and "7" in text and "attach(docs)" in text and "keep_text" in text
    assert "attach" not in explain(token()).to_html() + str(explain(token()))


def test_presets_lessons_far_rivals_and_empty_docs():
    explanation = explain(
        TokenExplanation("a", "", "X", 1.0, "preset"),
        TokenExplanation("\n", "", "_SP", 1.0, "whitespace"),
        replace(token(), reason="lesson", unseen=True, rival=Rival("Y", math.inf, [])),
    )
    table, page = str(explanation), Page(explanation.to_html()).text
    assert all(word in table for word in ("preset", "taught", "far")) and "_SP" not in table + page
    assert all(words in page for words in ("already set", "taught", "never showed", "far higher"))
    assert "0 of 0" in explanation_page([]) and "0 of 0" in explain().to_html() and "token" in str(explain())


def test_a_notebook_gets_no_ids_scripts_or_rules_for_others():
    html = explain(token())._repr_html_()
    tags = Page(html).tags
    assert tags[0][0] == "form" and not any(tag == "script" or "id" in a for tag, a in tags)
    rules = re.findall(r"(?m)^([^@\n]+) \{", html[html.index("<style>") : html.index("</style>")])
    selectors = [part for rule in rules for part in re.sub(r"\(.*?\)", "", rule).split(", ")]
    assert selectors and all(selector.startswith(".sknn-why") for selector in selectors)


def test_a_long_doc_and_long_examples_make_a_modest_page():
    item = token(words=["word"] * 5000)
    item = replace(item, neighbours=[replace(item.neighbours[0], token_index=100 + i) for i in range(100)])
    assert len(explain(*[item] * 2000).to_html()) < 2000 * 800


def test_a_real_explanation_prints_and_slices():
    nlp, pipe = trained("sknn_ner")
    explanation = pipe.explain(nlp("Ada moved to Turin."))
    assert "Turin" in str(explanation[2:]) and "Ada " not in str(explanation[2:])
    page = Page(explanation.to_html())
    assert sum(tag == "input" for tag, _ in page.tags) == 5 and "B, I and L" in page.text
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)
