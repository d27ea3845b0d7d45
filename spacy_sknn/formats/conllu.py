"""The reader of CoNLL-U. It does not use the `conllu` package, which takes several times as long."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile

from ..doc.multiwords import Multiword
from ..errors import Option
from .conllu_plus import COLUMNS_COMMENT, PlusColumns
from .labels import Scheme, to_iob2
from .options import Options
from .sentence import UD_TAGS, Sentence
from .source import MAX_TOKENS, Lines, Source, brief

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
ENTITY = re.compile(r"(?:^|\|)(NER|NE|name)=([BIESLU]-[^|]+|O)(?=\||$)")
_ENTITY_LABEL = re.compile(r"[BIESLU]-[^|=]+|O")
NEW_DOCUMENT = re.compile(r"# ?newdoc\b")
_NEW_PARAGRAPH = re.compile(r"# ?new(?:doc|par)\b")
_OTHER_ID = re.compile(r"[0-9]{1,9}([-.])([0-9]{1,9})")
_HEAD = re.compile(r"[0-9]+|_")
FEATS_PATTERN = re.compile(r"[^=|]+=[^=|]+(?:\|[^=|]+=[^=|]+)*")
_MAX_BLOCK_LINES = 2 * MAX_TOKENS  # Leaves room for comments, multiword tokens and empty nodes.


def parse(source: Source, options: Options) -> Iterator[Sentence]:
    """Yield the sentences of a CoNLL-U or CoNLL-U Plus file."""
    lines = source.lines()
    block: list[tuple[int, str]] = []
    has_words = False
    plus = None
    for number, line in chain(lines, [(0, "")]):
        if line and not line.isspace():
            block.append((number, line))
            if line[0] != "#":
                has_words = True
            elif COLUMNS_COMMENT.match(line):
                plus = PlusColumns(line, number, source, options)
            if len(block) > _MAX_BLOCK_LINES:
                raise source.too_long(number)
        elif has_words:  # Comments that stand alone go with the next sentence.
            sentence = _sentence(plus.standard(block) if plus else block, source, options, lines)
            if plus:
                plus.add_labels(sentence, block)
            yield sentence
            block = []
            has_words = False
    source.skipped["comment lines"] += len(block)


def split_row(line: str) -> list[str]:
    return line.strip(" \t").split("\t")


def _sentence(block: list[tuple[int, str]], source: Source, options: Options, rest: Lines) -> Sentence:
    """Parse one sentence's numbered lines. `rest`, the lines after them, is read only to word an error."""
    rows, numbers, multiwords = _word_rows(block, source)
    columns = list(zip(*rows, strict=False))  # Some corpora add columns after the tenth.
    words = columns[FORM]
    if "" in words:
        raise source.error(numbers[words.index("")], "FORM is empty. Fill in the word.")
    spaces = _spaces(words, columns[MISC], multiwords)
    sentence = Sentence(words, numbers, [*spaces[:-1], False])
    sentence.multiwords = [Multiword(start, row[FORM], words[start:end]) for start, end, row in multiwords]
    sentence.original = tuple(line for _, line in block)
    comments = list(takewhile(lambda line: line[0] == "#", sentence.original))
    sentence.layout = any(map(_NEW_PARAGRAPH.match, comments)), spaces[-1]
    sentence.starts_document = any(map(NEW_DOCUMENT.match, comments))
    ignore = options.ignore
    if "lemma" not in ignore:
        pairs = zip(words, columns[LEMMA], strict=True)
        sentence.lemmas = ["" if lemma == "_" != word else lemma for word, lemma in pairs]
    if "xpos" not in ignore:
        sentence.tags = _values(columns[XPOS])
    if "upos" not in ignore:
        sentence.pos = _values(columns[UPOS])
        if set(sentence.pos) - UD_TAGS - {""}:
            raise _upos_error(sentence.pos, numbers, source, rest)
    if "feats" not in ignore:
        sentence.morphs = _morphs(columns[FEATS], columns[UPOS], numbers, source)
    if "head" not in ignore and set(columns[HEAD]) - {"_", ""}:
        sentence.heads, sentence.deps = _tree(columns[HEAD], columns[DEPREL], numbers, source)
    if "ner" not in ignore and (labels := _entity_labels(columns)):
        sentence.ents = to_iob2(labels, numbers, source, Scheme("entities"))
    return sentence


def _entity_labels(columns: list[tuple[str, ...]]) -> Sequence[str] | None:
    """Return the entity labels from a key in MISC, or from a tenth or eleventh column of labels alone."""
    if ENTITY.search("|".join(columns[MISC])):
        return [match[2] if (match := ENTITY.search(misc)) else "" for misc in columns[MISC]]
    is_labelled = len(columns) <= MISC + 2 and all(map(_ENTITY_LABEL.fullmatch, columns[-1]))
    return columns[-1] if is_labelled else None


def _word_rows(
    block: list[tuple[int, str]], source: Source
) -> tuple[list[list[str]], list[int], list[tuple[int, int, list[str]]]]:
    """Return the words' rows, their line numbers, and each multiword token's start, end and row."""
    rows: list[list[str]] = []
    numbers = []
    multiwords = []
    for number, line in block:
        if line[0] == "#":
            source.skipped["comment lines"] += 1
            continue
        row = split_row(line)
        if len(row) > 10 and _HEAD.fullmatch(row[HEAD]):
            source.skipped["cells after the tenth column"] += len(row) - 10
        elif len(row) != 10:
            cause = f"CoNLL-U has 10 columns split by tabs, but {brief(line)} has {len(row)}."
            raise source.error(
                number, f"{cause} Correct the line, or read the file with ", Option("format", "columns"), "."
            )
        if row[ID] == str(len(rows) + 1):
            rows.append(row)
            numbers.append(number)
        elif not (match := _OTHER_ID.fullmatch(row[ID])):
            cause = f"ID is {brief(row[ID])} where {len(rows) + 1} is due."
            raise source.error(
                number, f"{cause} Number the words from 1, and end sentences with a blank line."
            )
        elif match[1] == "-":
            multiwords.append((len(rows), int(match[2]), row))
            source.skipped["multiword token lines"] += 1
        else:
            source.skipped["empty nodes"] += 1
    if not rows:
        raise source.error(block[-1][0], "the sentence has no word with ID 1. Add its words, or remove it.")
    if len(rows) > MAX_TOKENS:
        raise source.too_long(numbers[MAX_TOKENS])
    previous_end = 0
    for start, end, row in multiwords:
        if not previous_end <= start < end <= len(rows):
            cause = f"the multiword token {row[ID]} does not match the words after it. Correct its range."
            raise source.error(next(n for n, line in block if split_row(line) == row), cause)
        previous_end = end
    return rows, numbers, multiwords


def _values(column: Sequence[str]) -> list[str]:
    """Replace each _ with an empty string, which means missing."""
    return ["" if value == "_" else value for value in column]


def _spaces(
    words: Sequence[str], miscs: Sequence[str], multiwords: list[tuple[int, int, list[str]]]
) -> list[bool]:
    """Return whether a space follows each word, by SpaceAfter in MISC."""
    spaces = ["SpaceAfter=No" not in misc or "SpaceAfter=No" not in misc.split("|") for misc in miscs]
    for start, end, row in multiwords:
        # "do" and "n't" spell their token; "de" and "el" do not spell "del", and stay apart.
        spaces[start:end] = ["".join(words[start:end]) != row[FORM]] * (end - start)
        spaces[end - 1] = "SpaceAfter=No" not in row[MISC].split("|")
    return spaces


def _morphs(feats: Sequence[str], upos: Sequence[str], numbers: list[int], source: Source) -> list[str]:
    """Validate FEATS. A _ means no features if the word has a UPOS, and missing otherwise."""
    if wrong := {value for value in set(feats) - {"_", ""} if not FEATS_PATTERN.fullmatch(value)}:
        i = next(i for i, value in enumerate(feats) if value in wrong)
        cause = f"FEATS is {brief(feats[i])}, which is not like Case=Nom|Number=Sing."
        raise source.error(numbers[i], f"{cause} Correct it, or", *_ignoring("feats"))
    return ["" if value == "_" == tag else value for value, tag in zip(feats, upos, strict=True)]


def _upos_error(tags: Sequence[str], numbers: list[int], source: Source, rest: Lines) -> ValueError:
    """Build an error that lists the unknown UPOS values of this sentence and of the next ones."""
    later = (split_row(line) for _, line in islice(rest, 20_000) if line[:1].isdigit())
    allowed = UD_TAGS | {"", "_"}
    wrong = list(dict.fromkeys(t for t in [*tags, *(r[UPOS] for r in later if r[UPOS:])] if t not in allowed))
    names = ", ".join(map(brief, wrong[:10])) + (" and more" if wrong[10:] else "")
    cause = f"UPOS holds values that are not Universal Dependencies tags: {names}."
    remedy = "Correct them, move them to XPOS, or"
    return source.error(numbers[tags.index(wrong[0])], f"{cause} {remedy}", *_ignoring("upos"))


def _ignoring(field: str) -> tuple[str, Option, str]:
    """Return the end of an error message that suggests ignoring the field."""
    return " read the other columns with ", Option("ignore", [field]), "."


def _tree(
    head_ids: Sequence[str], relations: Sequence[str], numbers: list[int], source: Source
) -> tuple[list[int], list[str]]:
    """Validate the tree, and return each word's relation and the position of its head, as (heads, deps)."""
    remedy = ("Correct it, or", *_ignoring("head"))
    heads = list(range(len(head_ids)))
    deps = _values(relations)
    for i, head in enumerate(head_ids):
        if head == "0":
            deps[i] = deps[i] and "ROOT"
        elif head in ("_", ""):
            source.dropped["relations without a head"] += bool(deps[i])
            deps[i] = ""
        elif head.isdecimal() and len(head) < 10 and 0 < int(head) <= len(heads) and int(head) != i + 1:
            heads[i] = int(head) - 1
        else:
            raise source.error(numbers[i], f"HEAD is {brief(head)}, not another word's ID or 0. ", *remedy)
    if (i := find_cycle(heads)) >= 0:
        raise source.error(numbers[i], "following HEAD from this word leads back to it. ", *remedy)
    return heads, deps


def find_cycle(heads: Sequence[int]) -> int:
    """Return the position of a word that is its own ancestor, or -1."""
    reached_from = [-1] * len(heads)
    for start in range(len(heads)):
        i = start
        while reached_from[i] < 0:
            reached_from[i] = start
            i = heads[i]
        if reached_from[i] == start and heads[i] != i:
            return i
    return -1
