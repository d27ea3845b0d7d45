"""The component's methods that change what it knows."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..core.results import MergeReport
from ..errors import Option, OptionError
from ..jit.collector import collector_paused
from ..model.gold import UNLABELLED, Gold, read_gold
from ..model.model import Model
from ..model.raw.fit import fit_with
from ..model.raw.read import RawTexts, read_raw_text
from ..model.raw.teacher import Teacher
from ..model.teach import lessons, reconcile
from ..model.teach.merge import merge
from ..model.teach.relabel import relabel
from ..model.teach.revise import Revision, refit_revised
from ..model.teach.term_files import TermChanges, follow_terms
from ..model.teach.terms import check_terms, describe_ambiguous, learn_terms
from ..model.train.fit import RESTORE
from .base import BaseComponent
from .holder import errors_named
from .versions import Versions

if TYPE_CHECKING:
    from typing_extensions import Self


class LearningMethods(BaseComponent):
    """The part of `SkNN` that fits, learns and forgets."""

    def fit(
        self,
        examples: Iterable[Doc | Example],
        *,
        terms: Iterable[Mapping[str, Any]] | None = None,
        raw_text: RawTexts | None = None,
        teacher: str | Path | Language | Teacher | None = None,
        teacher_labels: Mapping[str, str] | None = None,
        teacher_tokens: int | None = None,
    ) -> "Self":
        """Train on a corpus, in place of all that the component knows.

        examples (Iterable[Doc | Example]): The annotated corpus. Its examples get the ids 0, 1, 2 and so on.
            It may be empty if there are terms or a teacher.
        terms (Iterable[Mapping] | None): Terms, as for `learn_terms`, which get the next ids. For entities
            and spans they also label the raw text, so that names which the list lacks are found too.
        raw_text (Iterable[str | Doc] | None): Unlabelled text to learn from as well. It is read once, and any
            annotation on it is ignored.
        teacher (str | Path | Language | None): What labels the raw text: a Hugging Face model's name, or a
            spaCy pipeline.
        teacher_labels (Mapping[str, str] | None): Your name for some of the teacher's labels, such as
            {"GPE": "LOC"}. Spans of a type that is mapped to "O" are dropped.
        teacher_tokens (int | None): How many tokens of the raw text the teacher labels. None means 300,000.
        RETURNS (SkNN): The component itself.
        RAISES (ValueError): If the corpus has no annotation for this component, has more labels or tokens
            than the limit, a term is malformed, or a teacher has no raw text. The component then stays as it
            was.
        """
        with errors_named(self.name):
            with collector_paused():
                checked, skipped = check_terms(() if terms is None else terms, self.target)
            if (teacher_labels or teacher_tokens) and teacher is None:
                given = Option("teacher_labels" if teacher_labels else "teacher_tokens")
                raise OptionError(given, " needs a ", Option("teacher"), ".")
            loaded = None if teacher is None else Teacher.create(teacher, teacher_labels, teacher_tokens)
            gold = read_gold(examples, self.target, self._context.nlp.tokenizer)
            progress_bar = self.holder.progress_bar

            def step(model: Model) -> Model:
                waiting = model.examples.word_vectors if model.has_new_raw_text else None
                return fit_with(self._setup, gold, checked, raw_text, loaded, waiting, progress_bar)

            model = self.holder.replace(step)
        self.holder.versions = Versions()  # It is a new model, and no copy of a saved one.
        self._report_skipped(gold, gold.skipped)
        self._report_terms(model, list(model.examples.terms.by_id), skipped)
        return self

    def _report_terms(self, model: Model, ids: list[int], skipped: str) -> None:
        """Warn the caller of the terms that were skipped, and of the new ones that have several labels."""
        for message in filter(None, [skipped, describe_ambiguous(model, ids)]):
            warnings.warn(f"[{self.name}] {message}", stacklevel=3)

    def _report_skipped(self, gold: Gold, notable: Counter[str]) -> None:
        """Record the skipped tokens, and warn the caller of the notable ones."""
        self.skipped = gold.skipped
        if notable:
            reasons = "; ".join(f"{n:,} {reason}" for reason, n in notable.most_common())
            share = f"{notable.total():,} of {len(gold.tokens):,}"
            warnings.warn(f"[{self.name}] skipped {share} training tokens: {reasons}.", stacklevel=3)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        corpus: Callable[[Language], Iterable[Example]] | None = None,
        terms: str | list[str] | None = None,
        raw_text: str | list[str] | None = None,
        teacher: str | None = None,
        teacher_labels: dict[str, str] | None = None,
        teacher_tokens: int | None = None,
    ) -> None:
        """Fit on the training corpus, if there is one. `nlp.initialize` and `spacy train` call this.

        The last six arguments come from the config's block `[initialize.components.NAME]`.

        get_examples (Callable[[], Iterable[Example]]): A function that returns the training corpus.
        nlp (Language | None): The pipeline, whose config names the corpus if spaCy shows only a sample.
        corpus (Callable | None): A reader of another corpus, to use in its place.
        terms (str | list[str] | None): The paths of lists of terms. With them, no corpus is needed.
        raw_text (str | list[str] | None): The paths of files or folders of unlabelled text.
        teacher (str | None): The name or path of a model that labels the raw text.
        teacher_labels (dict[str, str] | None): Your name for some of the teacher's labels.
        teacher_tokens (int | None): How many tokens of the raw text the teacher labels.
        RAISES (ValueError): As `fit` does.
        """
        # These import every reader, which tagging does not need.
        from ..formats.terms import read_terms
        from ..formats.unlabelled import RawText
        from .initialize import training_corpus

        examples = corpus(nlp) if corpus and nlp else training_corpus(get_examples, nlp)
        if examples is not None or terms:
            paths = [terms] if isinstance(terms, str) else terms or []
            listed = [term for path in paths for term in read_terms(path)]
            texts = None if raw_text is None else RawText(raw_text, self._context.nlp)
            self.fit(
                examples or (),
                terms=listed,
                raw_text=texts,
                teacher=teacher,
                teacher_labels=teacher_labels,
                teacher_tokens=teacher_tokens,
            )

    def update(self, examples: Iterable[Example], *, losses: dict | None = None, **_: Any) -> dict:
        """Learn the examples that the component does not have yet. `nlp.update` calls this.

        A refit that falls due waits until the component is next used or saved.

        examples (Iterable[Example]): A batch of annotated examples.
        losses (dict | None): The losses of the pipeline's components. This one adds none.
        RETURNS (dict): The same losses.
        RAISES (ValueError): If the examples are not Docs or Examples, or pass a limit on labels or tokens.
        """
        with errors_named(self.name):
            examples = list(examples)
            gold = read_gold(examples, self.target, self._context.nlp.tokenizer, lessons=True)
            self.holder.is_training = True
            self._last_batch = WeakSet(getattr(example, "predicted", example) for example in examples)
            self.holder.change(
                lambda model: lessons.learn(self._setup, model, lessons.new_examples(model, gold))
            )
        if gold.texts and not any(gold.labels[0]):
            message = f"[{self.name}] learned nothing from examples without {self.target.annotation}."
            warnings.warn(message, stacklevel=2)
        return {} if losses is None else losses

    def learn(self, examples: Iterable[Doc | Example], *, refit: bool = True) -> list[int]:
        """Add lessons, which are in effect at once.

        examples (Iterable[Doc | Example]): Annotated sentences. They may be annotated only in part.
        refit (bool): Whether to refit if enough has changed. Otherwise, see `refit_if_stale`.
        RETURNS (list[int]): An id for each example, for `forget`.
        RAISES (ValueError): If no example has annotation for this component, or they pass a limit on labels
            or tokens. The component then stays as it was.
        """
        with errors_named(self.name):
            gold = read_gold(examples, self.target, self._context.nlp.tokenizer, lessons=True)
            notable = Counter({reason: n for reason, n in gold.skipped.items() if reason != UNLABELLED})
            if gold.texts and not any(gold.labels[0]):
                left_out = "".join(f" It left out {n:,} tokens {reason}." for reason, n in notable.items())
                raise ValueError(
                    f"there is nothing to learn: none of these examples has {self.target.annotation}."
                    + (left_out or " Annotate them.")
                )
            if self._model.is_trained:
                self.holder.ready([])
            before, after = self.holder.change(lambda model: lessons.learn(self._setup, model, gold))
            if refit:
                self.refit_if_stale()
        self._report_skipped(gold, notable)
        return list(range(before.examples.next_id, after.examples.next_id))

    def learn_terms(self, terms: Iterable[Mapping[str, Any]]) -> list[int]:
        """Add terms: phrases with a label, and without a sentence. They are in effect at once.

        Terms that are empty or too long are skipped, and counted in a warning.

        terms (Iterable[Mapping]): Terms such as {"label": "DRUG", "pattern": "folic acid"}. Each may also
            have an entity "id", and "case_sensitive". A token pattern may only spell words.
        RETURNS (list[int]): An id for each term that was added, for `forget`.
        RAISES (ValueError): If a term is malformed, there are too many, or the target takes no terms. None is
            then added.
        """
        with errors_named(self.name), collector_paused():
            checked, skipped = check_terms(terms, self.target)
            before, after = self.holder.change(lambda model: learn_terms(model, checked))
        ids = list(range(before.examples.next_id, after.examples.next_id))
        self._report_terms(after, ids, skipped)
        return ids

    def learn_raw_text(self, texts: RawTexts) -> None:
        """Learn word vectors from unlabelled text, in place of any from before.

        They take effect at the next fit or refit, which this makes due. Other threads need not wait.

        texts (Iterable[str | Doc]): The text, which is read once.
        RAISES (ValueError): If `texts` is not an iterable of strings or Docs.
        """
        with errors_named(self.name):
            word_vectors, _ = read_raw_text(texts, self._context.nlp, 0)
            if word_vectors is not None:
                self.holder.change(lambda model: lessons.with_word_vectors(model, word_vectors))

    def forget(self, ids: Iterable[int], *, refit: bool = True) -> None:
        """Remove lessons, terms or training sentences. The metric keeps their trace until a refit.

        ids (Iterable[int]): The ids of the examples.
        refit (bool): Whether to refit if enough has changed. It refits first in any case if that is the only
            way to tell which stored tokens are the examples' own.
        RAISES (ValueError): If an id is unknown, or the text that it takes to find a sentence's stored tokens
            is missing. Nothing is then removed.
        """
        with errors_named(self.name):
            given: Any = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
            model = self._model
            wanted = lessons.checked_ids(model, given)
            if lessons.needs_refit_to_forget(model, wanted):
                self.holder.refit()
            self.holder.change(lambda model: lessons.forget(model, lessons.checked_ids(model, wanted)))
            if refit:
                self.refit_if_stale()

    def rename_label(self, old: str, new: str, *, refit: bool = True) -> None:
        """Rename a label in the training set, the lessons and the terms. It is in effect at once.

        old (str): One of `labels`.
        new (str): Its new name. If the component has that label too, the two are merged.
        refit (bool): Whether to refit if a merge has changed enough.
        RAISES (ValueError): If there is no such label, or the target cannot have the new one.
        """
        with errors_named(self.name):
            if not (isinstance(new, str) and new.strip() and new.isprintable()):
                raise ValueError(f"a label's new name must be printable text, and not {new!r}.")
            self._relabel(old, new.strip(), refit)

    def remove_label(self, label: str, *, refit: bool = True) -> None:
        """Remove a label, and forget its terms. The sentences stay: its spans become O, and its tags unknown.

        label (str): One of `labels`.
        refit (bool): Whether to refit if enough has changed.
        RAISES (ValueError): If there is no such label, or the target cannot do without it.
        """
        with errors_named(self.name):
            self._relabel(label, None, refit)

    def _relabel(self, old: str, new: str | None, refit: bool) -> None:
        """Rename or remove a label, and refit the later components that have its labels as features."""
        readers = [
            pipe
            for _, pipe in self._context.nlp.components
            if isinstance(pipe, LearningMethods)
            and pipe._model.is_trained
            and self.name in pipe._model.features.read_components
        ]
        for reader in readers:
            if not reader._model.can_refit_whole:
                raise OptionError(f"{reader.name} reads its labels, and lacks the text to refit. ", RESTORE)
        self.holder.replace(lambda model: relabel(model, old, new))
        if refit:
            self.refit_if_stale()
        for reader in readers:
            reader.refit()

    def merge(self, other: "LearningMethods") -> MergeReport:
        """Add what another component was taught: its sentences, terms, removals and renamed labels.

        Examples that both have count once. Where each has its own labels for a sentence or a term, a lesson
        wins over a training sentence, and otherwise this component wins. It refits if its corpus grows.

        other (SkNN): A component with the same target, loaded with its examples. It is not changed.
        RETURNS (MergeReport): The ids that were `added` and `removed`, and the `disagreements`.
        RAISES (ValueError): If the targets differ, or either lacks text that the merge needs. The component
            then stays as it was.
        """
        with errors_named(self.name), self.holder.progress_bar("merging") as progress:
            if not isinstance(other, LearningMethods) or other.target.name != self.target.name:
                raise ValueError(f"it merges only with another sknn_{self.target.name}, from nlp.get_pipe.")
            theirs = other._model
            report = self.holder.replace_reporting(lambda model: merge(self._setup, model, theirs, progress))
            self.holder.versions.update(other.holder.versions)
            self.refit_if_stale()
        return report

    def refit(self) -> None:
        """Train the metric anew on all the examples. Ids, lessons and terms stay.

        RAISES (ValueError): If the component has learned nothing, or lacks the text of its training corpus.
        """
        with errors_named(self.name):
            if not self._model.stages:
                self.holder.ready()
            self.holder.refit()

    def refit_if_stale(self) -> bool:
        """Refit if enough has changed, as `learn` and `forget` do by default. It suits a background thread.

        RETURNS (bool): Whether it refitted. It does not while another refit runs, or if it lacks the text.
        """
        with errors_named(self.name):
            return self.holder.refit_if_stale()

    def revise(self, corpus: Iterable[Doc | Example]) -> Revision:
        """Refit with an edited copy of the training corpus. Ids, lessons and terms stay.

        corpus (Iterable[Doc | Example]): The edited corpus, or some of its files. A sentence that has gone
            from one of those files is removed, and one that was forgotten stays out.
        RETURNS (Revision): The numbers of sentences `relabelled`, `added` and `removed`, and of those that
            are `unlisted`, and stay because they are from other files.
        RAISES (ValueError): If the text of an unlisted sentence is missing. The component then stays as it
            was.
        """
        with errors_named(self.name), self.holder.progress_bar("refitting") as progress:
            given = read_gold(corpus, self.target, self._context.nlp.tokenizer).examples("corpus", 0)
            return self.holder.replace_reporting(
                lambda model: refit_revised(self._setup, model, given, progress)
            )

    def attach(self, examples: Iterable[Doc | Example]) -> int:
        """Give the text of its examples back to a component that was loaded without them.

        If the sentences no longer give the stored vectors, as when it reads an earlier component's labels,
        it refits once it has all of them.

        examples (Iterable[Doc | Example]): Sentences that it has learned, with their labels, in any order.
        RETURNS (int): The number of sentences that still lack their text.
        RAISES (ValueError): If it has learned none of these sentences, or none with these labels.
        """
        with errors_named(self.name), self.holder.progress_bar("refitting") as progress:
            self.holder.ready([])
            given = read_gold(examples, self.target, self._context.nlp.tokenizer).examples("corpus", 0)
            model = self.holder.replace(lambda model: reconcile.attach(self._setup, model, given, progress))
        return sum(example.text is None for example in model.examples.sentences)


def follow_term_files(pipe: LearningMethods, terms: Iterable[Mapping[str, Any]]) -> TermChanges:
    """Teach terms from files that the component may have read before, and follow the files' edits."""
    with errors_named(pipe.name), collector_paused():
        checked, skipped = check_terms(terms, pipe.target)
        changes = pipe.holder.replace_reporting(lambda model: follow_terms(model, checked))
    pipe._report_terms(pipe.holder.model, changes.ids, skipped)
    return changes
