"""Small, repetitive corpora that are generated from templates: addresses, and clauses of contracts.

They stand in for real ones, and show how two systems compare. Their scores say nothing of real text.
"""

import random
import re
from dataclasses import dataclass
from pathlib import Path

import spacy
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from .tasks import NER, Source, Task

# Each {name} is replaced by one of its choices, which are parted by "|". A name in capitals is a span.
# "#" is a digit and "@" a capital. {word} is an invented word, and the first choices are the commonest.
_RULES = {
    "address": (
        "{NUMBER} {STREET} , {CITY} , {STATE} {POSTCODE}|{NUMBER} {STREET} {UNIT} , {CITY} {STATE} {POSTCODE}"
        "|{NUMBER} {STREET} {CITY} {STATE} {POSTCODE}|{UNIT} , {NUMBER} {STREET} , {CITY}"
        "|{RECIPIENT} , {NUMBER} {STREET} , {CITY} {POSTCODE}|{STREET} {NUMBER} , {POSTCODE} {CITY}"
        "|{RECIPIENT} {BOX} {CITY} , {STATE}|{NUMBER} {STREET}|{CITY} , {STATE} {POSTCODE}"
        "|c / o {RECIPIENT} , {UNIT} {NUMBER} {STREET} {CITY}|{STREET} and {STREET} , {CITY}"
    ),
    "NUMBER": "###|##|####|#|#####|## @|### - ###",
    "STREET": "{word} {way}|{side} {word} {way}|{word} {word} {way}|## th {way}|{word} {way} {side}|{word}",
    "way": "St|Street|Ave|Road|Rd|Avenue|Lane|Drive|Blvd|Way|Court|Park|Hill|Place|Terrace|Crescent|Row",
    "side": "N|S|E|W|North|South|East|West|NW|SE|Old|Upper",
    "CITY": "{word}|{word} {place}|{prefix} {word}|{word} {word}|{word} upon {word}",
    "place": "City|Park|Hill|Falls|Beach|Springs|Heights",
    "prefix": "New|Port|St|North|West|Fort|Lake",
    "STATE": "@@|{word}|{prefix} {word}",
    "POSTCODE": "#####|##### - ####|@@# #@@|####",
    "UNIT": "Apt ##|Suite ###|Unit @|Flat #|Floor #|No. ## @|Rear",
    "BOX": "PO Box ####|Box ###|P.O. Box ##",
    "RECIPIENT": "{person}|{company}",
    "contract": (
        "This {TITLE} is made on {DATE} between {PARTY} and {PARTY} ."
        "|This {TITLE} , dated as of {DATE} , is between {PARTY} , a {word} corporation , and {PARTY} ."
        "|The {role} shall pay {AMOUNT} within {period} of each invoice ."
        "|This Agreement is governed by the laws of {LAW} , and the courts of {region} have jurisdiction ."
        "|The term begins on {DATE} and continues for {TERM} unless ended under Section # . # ."
        "|Either party may end this Agreement on {NOTICE} written notice to the other ."
        "|Notices to the {role} go to {company} , attention {person} , ### {word} {way} , {word} ."
        "|Signed for {PARTY} by {SIGNATORY} , {office} , on {date} ."
        "|The {role} 's liability shall not exceed {money} in any period of {period} ."
        '|{PARTY} ( the " {role} " ) engages {PARTY} for {TERM} at a fee of {AMOUNT} .'
        "|It replaces the {title} of {date} with {company} ."
        "|By : {SIGNATORY} Title : {office} Date : {date}"
        "|The laws of {LAW} apply , without regard to the {word} Act of #### ."
        "|It renews for {TERM} unless the {role} objects at least {NOTICE} before it ends ."
    ),
    "TITLE": "{title}",
    "title": "{subject} Agreement|{subject} and {subject} Agreement|Master {subject} Contract|{subject} Deed",
    "subject": "Services|Supply|Licence|Consulting|Lease|Loan|Distribution|Purchase|Support|Escrow|Agency",
    "DATE": "{date}",
    "date": "{month} ## , 20##|## {month} 20##|the ## th day of {month} , 20##|## / ## / 20##",
    "month": "January|March|May|June|July|April|October|February|August|September|November|December",
    "PARTY": "{company}|{company}|{person}",
    "company": "{word} {form}|{word} {trade} {form}|{word} {trade} , {form}|{word} and {word} {form}|{short}",
    "short": "@@@ {trade}",
    "trade": "Holdings|Systems|Group|Partners|Foods|Capital|Logistics|Media|Bank|Services|Energy|Labs",
    "form": "Inc.|LLC|Ltd|Limited|Corp.|GmbH|plc|LLP|S.A.",
    "SIGNATORY": "{person}",
    "person": "{word} {word}|{word} @. {word}|{word} van {word}|{word} {word} - {word}",
    "office": "Director|President|Chief Executive Officer|General Counsel|Vice President",
    "role": "Supplier|Customer|Company|Consultant|Licensee|Tenant|Buyer",
    "AMOUNT": "{money}",
    "money": "$ #,###|$ ##,###.##|EUR ###,###|{count} thousand dollars ( $ ##,000 )|### pounds a day",
    "TERM": "{period}",
    "NOTICE": "{period}",
    "period": "## days|{count} ( ## ) months|{count} years|{count} business days|# weeks",
    "count": "thirty|twelve|two|three|sixty|five|ten|ninety|six|eighteen|twenty four",
    "LAW": "{region}",
    "region": "the State of {word}|{word}|{word} and {word}|the Republic of {word}|{prefix} {word}",
}
_ONSETS = "b br c ch d f g gr h k l m n p r s st t v w"
_RIMES = "a al an ar e el en er i in is o ol on or u ur ey ow am"
_N_WORDS = 3000
_CAPITALS_RATE = 0.1  # of the texts
_SLOT = re.compile(r"\{(\w+)\}")


def _invented_word(rng: random.Random) -> str:
    """One of a fixed vocabulary, whose frequencies follow Zipf's law."""
    own = random.Random(int(_N_WORDS ** rng.random()))
    parts = [_ONSETS, _RIMES] * own.choice((2, 2, 3))
    return "".join(own.choice(part.split()) for part in parts).title()


def _expand(name: str, rng: random.Random, words: list[str], spans: list[tuple[int, int, str]]) -> None:
    """Append one of a rule's expansions to the words, and its spans to the spans."""
    if name == "word":
        words.append(_invented_word(rng))
        return
    start = len(words)
    choices = _RULES[name].split("|")
    [choice] = rng.choices(choices, [1 / (2 + rank) for rank in range(len(choices))])
    for item in choice.split():
        if slot := _SLOT.fullmatch(item):
            _expand(slot[1], rng, words, spans)
        else:
            letters = {"#": "0123456789", "@": "ABCDEFGHIJKLMNOPRSTUVWY"}
            words.append("".join(rng.choice(letters.get(character, character)) for character in item))
    if name.isupper():
        spans.append((start, len(words), name))


@dataclass(frozen=True)
class Templated(Source):
    """The texts that a rule gives. The path is RULE/SPLIT, and `sample` the range of their numbers."""

    def read(self, vocab: Vocab) -> list[Doc]:
        assert self.sample and self.sample[1]
        docs = []
        for number in range(self.sample[0], self.sample[1]):
            rng = random.Random(f"{self.path.as_posix()}/{number}")
            words: list[str] = []
            spans: list[tuple[int, int, str]] = []
            _expand(self.path.parent.name, rng, words, spans)
            doc = Doc(vocab, list(map(str.upper, words)) if rng.random() < _CAPITALS_RATE else words)
            doc.ents = [Span(doc, *span) for span in spans]
            docs.append(doc)
        return docs

    def content(self) -> bytes:
        return " ".join(doc.text for doc in self.read(spacy.blank("en").vocab)).encode()


def templated_task(rule: str, n_texts: int, split: str) -> Task:
    """The task of a rule, "address" or "contract", with so many training texts."""
    train = Templated(Path(rule, "train"), (0, n_texts))
    dev, test = (Templated(Path(rule, name), (0, 1000)) for name in ("dev", split))
    return Task(f"generated, {n_texts} of {rule}", "en", NER, train, dev, test)
