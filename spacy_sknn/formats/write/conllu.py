"""The writer of CoNLL-U, from scratch or over the lines that a Doc was read from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from spacy.tokens import Doc, Token

from ...doc.multiwords import Multiword, multiwords
from ..conllu import DEPREL, ENTITY, FEATS, FORM, HEAD, ID, LEMMA, MISC, UPOS, XPOS, split_row
from ..sentence import Original
from ..source import brief
from .annotation import Columns, check_cells, columns_of, sentences

_POSITIONS = {"lemma": LEMMA, "pos": UPOS, "tag": XPOS, "morph": FEATS, "head": HEAD, "dep": DEPREL}


class ConlluWriter:
    """A callable that renders each Doc as CoNLL-U, and numbers the sentences."""

    def __init__(self, fields: Sequence[str], dropped: Counter[str]) -> None:
        self.fields = fields
        self.dropped = dropped
        self.n_sentences = 0

    def __call__(self, doc: Doc, original: Original | None, entities: list[str]) -> str:
        if original is not None:
            self.n_sentences += 1
            return self._fill(original, columns_of(list(doc), entities))
        by_start = {multiword.start: multiword for multiword in multiwords(doc)}
        blocks = []
        for tokens in sentences(doc, self.dropped):
            lines, forms = self._bare(tokens, by_start)
            blocks.append(self._fill(lines, columns_of(tokens, entities) | {"word": forms}))
        return "".join(blocks)

    def _bare(self, tokens: list[Token], by_start: Mapping[int, Multiword]) -> tuple[list[str], list[str]]:
        """Return a sentence's lines without annotation, and its words' true forms."""
        self.n_sentences += 1
        text = ""
        lines = []
        forms: list[str] = []
        while (first := len(forms)) < len(tokens):
            token = tokens[first]
            multiword = by_start.get(token.i)
            if multiword is None or multiword.end > tokens[-1].i + 1:
                spelled = token.text
                words: Sequence[str] = [spelled]
            else:
                _, spelled, words = multiword
            forms += words
            has_space = _has_space_after(tokens[len(forms) - 1])
            text += spelled + " " * has_space
            misc = "_" if has_space else "SpaceAfter=No"
            if len(words) == 1:
                lines.append(_row(str(first + 1), words[0], misc))
            else:
                check_cells({"word": [spelled]}, "conllu")
                lines.append(_row(f"{first + 1}-{len(forms)}", spelled, misc))
                lines += [_row(str(number), word, "_") for number, word in enumerate(words, first + 1)]
        check_cells({"word": forms}, "conllu")
        return [f"# sent_id = {self.n_sentences}", f"# text = {text.rstrip(' ')}", *lines], forms

    def _fill(self, lines: Sequence[str], columns: Columns) -> str:
        """Write the values that the Doc has into the lines. Leave every other cell and line as it is."""
        check_cells({field: columns[field] for field in self.fields}, "conllu")
        rows = [[line] if line[0] == "#" else split_row(line) for line in lines]
        word_rows = [row for row in rows if row[ID].isdecimal()]
        if (words := [row[FORM] for row in word_rows]) != columns["word"]:
            raise ValueError(
                f"The Doc has the words {brief(columns['word'])} and its CoNLL-U lines have {brief(words)}. "
                "Tag it with a pipeline that neither merges nor splits tokens, or write the Doc alone."
            )
        for field in self.fields:
            for row, value in zip(word_rows, columns[field], strict=True):
                if value and field == "entity":
                    row[MISC] = _with_entity(row[MISC], value)
                elif value and field == "morph":
                    if row[FEATS] == "_" or set(value.split("|")) != set(row[FEATS].split("|")):
                        row[FEATS] = _sorted_features(value)
                elif value:
                    row[_POSITIONS[field]] = value
        return "".join("\t".join(row) + "\n" for row in rows) + "\n"


def _row(number: str, form: str, misc: str) -> str:
    return f"{number}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc}"


@lru_cache(maxsize=1 << 12)
def _sorted_features(features: str) -> str:
    """Sort the features as Universal Dependencies does, ignoring case. spaCy's order does not ignore it."""
    return "|".join(sorted(features.split("|"), key=lambda feature: feature.partition("=")[0].lower()))


def _has_space_after(token: Token) -> bool:
    return bool(token.whitespace_) or token.i + 1 == len(token.doc) or token.nbor().text.isspace()


def _with_entity(misc: str, label: str) -> str:
    """Return the MISC cell with the entity label added or replaced."""
    if "|" in label:
        raise ValueError(
            f"The entity label {label!r} has a |, which conllu cannot hold. Write jsonl instead."
        )
    if match := ENTITY.search(misc):
        return misc[: match.start(2)] + label + misc[match.end(2) :]
    return f"NER={label}" if misc in ("_", "") else f"{misc}|NER={label}"
