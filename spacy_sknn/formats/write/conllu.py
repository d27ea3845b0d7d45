"""Writing CoNLL-U, anew or over the lines that a Doc was read from."""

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
    def __init__(self, fields: Sequence[str], dropped: Counter[str]) -> None:
        self.fields = fields
        self.dropped = dropped
        self.n_sentences = 0

    def __call__(self, doc: Doc, original: Original | None, entities: list[str]) -> str:
        if original is not None:
            self.n_sentences += 1
            return self._fill(original, columns_of(list(doc), entities))
        several = {multiword.start: multiword for multiword in multiwords(doc)}
        blocks = []
        for tokens in sentences(doc, self.dropped):
            lines, forms = self._bare(tokens, several)
            blocks.append(self._fill(lines, columns_of(tokens, entities) | {"word": forms}))
        return "".join(blocks)

    def _bare(self, tokens: list[Token], several: Mapping[int, Multiword]) -> tuple[list[str], list[str]]:
        """The sentence's lines without annotation, and its words' true forms."""
        self.n_sentences += 1
        text = ""
        lines = []
        forms: list[str] = []
        while (first := len(forms)) < len(tokens):
            token = tokens[first]
            own = several.get(token.i)
            if own is None or own.end > tokens[-1].i + 1:
                spelled = token.text
                words: Sequence[str] = [spelled]
            else:
                _, spelled, words = own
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
        """Write each value that the Doc has. Every other cell and line stays as it is."""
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
                        row[FEATS] = _in_order(value)
                elif value:
                    row[_POSITIONS[field]] = value
        return "".join("\t".join(row) + "\n" for row in rows) + "\n"


def _row(number: str, form: str, misc: str) -> str:
    return f"{number}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc}"


@lru_cache(maxsize=1 << 12)
def _in_order(features: str) -> str:
    return "|".join(sorted(features.split("|"), key=_feature_name))


def _feature_name(feature: str) -> str:
    return feature.partition("=")[0].lower()  # UD sorts without regard to case, and spaCy with.


def _has_space_after(token: Token) -> bool:
    return bool(token.whitespace_) or token.i + 1 == len(token.doc) or token.nbor().text.isspace()


def _with_entity(misc: str, label: str) -> str:
    if "|" in label:
        raise ValueError(
            f"The entity label {label!r} has a |, which conllu cannot hold. Write jsonl instead."
        )
    if match := ENTITY.search(misc):
        return misc[: match.start(2)] + label + misc[match.end(2) :]
    return f"NER={label}" if misc in ("_", "") else f"{misc}|NER={label}"
