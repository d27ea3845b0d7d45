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

from spacy_sknn.core.graph import START
from spacy_sknn.core.results import LabelCount, Mention, Neighbour, Phrase, Rival, TokenExplanation
from spacy_sknn.views import Explanation, explanation_page, explanation_table, plain
from spacy_sknn.views.text import display_width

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


def test_the_table_has_the_label_a_doubtful_tokens_rival_and_their_sentences():
    lines = explanation_table(explain(token(), token("saw", confidence=0.8999)), width=80).splitlines()
    assert [" ".join(line.split()) for line in lines[1:4]] == [
        "cat NOUN 99% 0.25 7 a [dog] ran",
        "? saw NOUN 89% 0.25 7 a [dog] ran",
        "or NOUN2 +0.50 0.75 8 a dog [ran]",
    ]


def test_a_rival_bundle_of_features_shows_where_it_differs():
    assert "or …|Person=32 " in str(
        explain(token(label="Case=Nom|Number=Sing|POS=PRON|Person=3", confidence=0.5))
    )


def test_wide_and_combining_characters_keep_the_columns():
    lines = explanation_table(explain(token("abcd"), token("東京"), token("e\u0301")), width=80).splitlines()
    assert [lines[i].index("NOUN") for i in (1, 2, 3)] == [9, 7, 10]


@given(
    st.lists(st.text(min_size=1) | st.sampled_from([*AWKWARD, "語" * 99]), min_size=5), st.integers(40, 140)
)
def test_any_table_fits_its_width_and_holds_no_controls(words, width):
    phrase = Phrase(words[0], 0, 1, [LabelCount(words[1], 3, "corpus", Mention(12345, 1, 3, words[2:]))])
    explanation = explain(replace(token(words[0], words[1], 0.5, words[2:]), phrase=phrase), token())
    table = explanation_table(explanation, width=width)
    assert all(display_width(line) <= width for line in table.split("\n"))
    assert not {category(c) for c in table.replace("\n", "")} & {"Cc", "Cs", "Zl", "Zp"}
    coloured = explanation_table(explanation, width=width, colour=True)
    assert coloured != table == re.sub(r"\x1b\[[0-9;]+m", "", coloured)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_on_the_page(text):
    def page(text):
        phrase = Phrase(text, 0, 2, [LabelCount(text, 1, "lesson", Mention(4, 1, 2, [text] * 3))])
        item = replace(token(text, text, words=[text] * 3), previous=text, phrase=phrase)
        return explanation_page([Explanation([item, item], text), explain(token())]).encode().decode()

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
        assert "token 1" in text and "7" in text and "attach(docs)" in text and "spacy_sknn.load" in text
    assert "attach" not in explain(token()).to_html() + str(explain(token()))


def squeezed(explanation):
    return [" ".join(line.split()) for line in explanation.to_table(width=100).splitlines()]


def name(words, counts, start=0, **changes):
    phrase = Phrase(" ".join(words), start, start + len(words), counts)
    labels = ["U-LOC"] if len(words) == 1 else ["B-LOC", "L-LOC"]
    return [replace(token(*pair), phrase=phrase, **changes) for pair in zip(words, labels, strict=True)]


def test_what_is_known_of_a_phrase_comes_first_and_once():
    counts = [
        LabelCount("LOC", 1, "lesson", Mention(40, 1, 3, ["in", "New", "York", "today"])),
        LabelCount("ORG", 1200, "corpus", Mention(3, 0, 2, ["NEW", "YORK", "won"])),
        LabelCount("LOC", 2, "corpus", Mention(5, 0, 2, ["New", "York", "sleeps"])),
    ]
    explanation = explain(*name(["New", "York"], counts, reason="phrase", rival=None))
    known = '"New York" in lessons: LOC ×1; in training set: ORG ×1,200, LOC ×2.'
    assert squeezed(explanation)[1:] == [
        known + " A lesson with the same words",
        "decided the label.",
        "LOC, example 40: in [New York] today",
        "ORG, example 3: [NEW YORK] won",
        "New B-LOC 99% 0.25 7 a [dog] ran",
        "York L-LOC 99% 0.25 7 a [dog] ran",
    ]
    page = Page(explanation.to_html()).text
    assert page.count(known) == page.count("NEW YORK won") == 1
    assert page.index(known) < page.index("decided by a lesson") < page.index("a dog ran")


def test_names_get_their_counts_and_only_remarkable_ones_their_rivals():
    outside = LabelCount("O", 50, "corpus")
    inside = LabelCount("part of a longer span", 2, "corpus")
    explanation = explain(
        replace(token("zorbed", "O"), phrase=Phrase("zorbed", 0, 1, [])),
        *name(["Turin"], [LabelCount("LOC", 9, "corpus")], 1),
        *name(["Ajax"], [LabelCount("ORG", 4, "corpus")], 2),
        *name(["Zorb"], [], 3),
        replace(token("may", "O"), phrase=Phrase("may", 4, 5, [outside, LabelCount("PER", 1, "corpus")])),
        replace(token("of", "O"), phrase=Phrase("of", 5, 6, [outside, inside])),
    )
    lines = squeezed(explanation)
    firsts = " ".join(line.split()[0] for line in lines[1:13])
    assert firsts == 'zorbed "Turin" Turin "Ajax" Ajax or "Zorb" Zorb or "may" may of'
    assert lines[7] == '"Zorb" was never seen.'
    assert '"Turin" in training set: LOC ×9.' in Page(explanation.to_html()).text


def test_a_term_or_another_component_is_named_as_the_cause():
    explanation = explain(
        *name(["Zorb"], [LabelCount("LOC", 1, "term")], reason="term"),
        TokenExplanation("May", "", "U-DATE", 1.0, "base"),
    )
    lines = squeezed(explanation)
    assert lines[1] == '"Zorb" in terms: LOC ×1. A term decided the label.'
    assert "May U-DATE base" in lines and '"base": another component decided' in " ".join(lines)
    page = Page(explanation.to_html()).text
    assert "U-LOC was decided by a term" in page and "U-DATE was decided by another component" in page
    assert "examples file" not in page


def test_without_examples_there_are_labels_distances_and_one_note():
    bare = [Neighbour(None, None, 0.25, None)]
    item = replace(token(confidence=0.5), neighbours=bare, rival=Rival("VERB", 0.5, bare))
    explanation = explain(item, item)
    assert squeezed(explanation)[:3] == [
        "token label sure distance",
        "? cat NOUN 50% 0.25",
        "or VERB +0.50 0.25",
    ]
    for text in " ".join(squeezed(explanation)), Page(explanation.to_html()).text:
        assert text.count("needs the examples file") == 1 and "None" not in text and "0.25" in text


def test_presets_lessons_far_rivals_and_empty_docs():
    explanation = explain(
        TokenExplanation("a", "", "X", 1.0, "preset"),
        TokenExplanation("\n", "", "_SP", 1.0, "whitespace"),
        replace(token(), reason="lesson", confidence=0.5, unseen=True, rival=Rival("Y", math.inf, [])),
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
