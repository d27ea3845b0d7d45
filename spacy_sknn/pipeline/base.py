"""What all of a component's methods share: its state, and saving and loading that."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from spacy.attrs import SENT_START
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc

from ..features.pipeline import Features
from ..features.sources.base import PipelineContext
from ..jit.collector import collector_paused
from ..model.model import Model, Setup
from ..model.settings import Settings
from ..storage import saving
from ..targets.base import Target
from .holder import ModelHolder, errors_named
from .versions import Versions

if TYPE_CHECKING:
    from typing_extensions import Self

# While `spacy_sknn.load` runs: a function from a model's file and its bytes to its private part, if any.
find_private: ContextVar[Callable[[Path, bytes], saving.Private | None]] = ContextVar(
    "find_private", default=lambda file, packed: None
)


class BaseComponent(Pipe):
    """A component's state. `SkNN` adds the methods for tagging, learning and inspecting."""

    def __init__(
        self, nlp: Language, name: str, target: Target, *, scorer: Callable | None, **settings: Any
    ) -> None:
        self.name = name
        self.scorer = scorer
        self.target = target
        with errors_named(name):
            self.settings = Settings(**settings)
            features = Features(self.settings.features)
        self._context = PipelineContext(nlp, self, self.settings.upstream)
        self.holder = ModelHolder(self._setup, Model(target, features))
        self.skipped: Counter[str] = Counter()  # The tokens that the last fit or lesson left out, by reason.
        self._last_batch: WeakSet[Doc] = WeakSet()  # The Docs that `update` was last shown.
        self._has_warned = False
        self._probed: tuple[object, bool] = None, False  # See `_tagging_settings`.

    @property
    def _setup(self) -> Setup:
        return Setup(self.target, self.settings, self._context)

    @property
    def _model(self) -> Model:
        return self.holder.model

    @property
    def _tagging_settings(self) -> Settings:
        """The settings, with `overwrite` if the annotation on a Doc can only be its tokenizer's own guess.

        The Japanese and Korean tokenizers tag every token, and those tags are no presets.
        """
        nlp = self._context.nlp
        if self._probed[0] is not nlp.tokenizer:
            attributes = [name for name in self.target.attributes if name != SENT_START]
            is_guess = bool(attributes) and any(map(nlp.make_doc("1").has_annotation, attributes))
            if is_guess and self.name in nlp.component_names:
                own = set(nlp.get_pipe_meta(self.name).assigns)
                is_guess = all(own.isdisjoint(nlp.get_pipe_meta(n).assigns) for n in self._context.earlier())
            self._probed = nlp.tokenizer, is_guess
        return replace(self.settings, overwrite=True) if self._probed[1] else self.settings

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that the component can give, in alphabetical order."""
        return self._model.labels

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Serialise the component. The examples' text is left out unless `keep_text` is set.

        exclude (Iterable[str]): Ignored. spaCy passes it to every component.
        RETURNS (bytes): The saved model.
        """
        with errors_named(self.name):
            return saving.save(self.holder.snapshot(), keep_text=self.settings.keep_text)

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "Self":
        """Load a saved model in place of all that the component knows.

        data (bytes): The result of `to_bytes`, from this release or an earlier one.
        exclude (Iterable[str]): Ignored. spaCy passes it to every component.
        RETURNS (SkNN): The component itself.
        RAISES (ValueError): If the data is damaged, from a newer release, or for another target or other
            features. The component then stays as it was.
        """
        self._load(data, None)
        return self

    def _load(self, data: bytes, private: saving.Private | None) -> None:
        strings = self._context.nlp.vocab.strings
        with errors_named(self.name), collector_paused():
            self.holder.replace(lambda _: saving.load(data, self.target, self.settings, strings, private))
        self.holder.is_training = False
        self.holder.versions = Versions()

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Write the result of `to_bytes` to a folder. To keep the examples too, use `spacy_sknn.save`.

        path (str | Path): The folder, which is created if need be.
        exclude (Iterable[str]): Ignored. spaCy passes it to every component.
        RAISES (OSError): If the file cannot be written. An earlier file then stays as it was.
        RAISES (ValueError): If another writer has changed the file since the component read or wrote it.
        """
        file = Path(path) / saving.MODEL_FILE
        packed = self.to_bytes()
        with errors_named(self.name):
            self.holder.versions.check(file)
        self.holder.versions.add(file, packed)
        saving.write_file(file, packed)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Self":
        """Load a saved model from a folder, in place of all that the component knows.

        path (str | Path): A folder that `to_disk` has written.
        exclude (Iterable[str]): Ignored. spaCy passes it to every component.
        RETURNS (SkNN): The component itself.
        RAISES (ValueError): If the folder has no model, or `from_bytes` refuses it.
        """
        file = Path(path) / saving.MODEL_FILE
        if not file.is_file():
            raise ValueError(
                f"[{self.name}] cannot load the saved model: {file} is missing. Restore it, or train again."
            )
        packed = file.read_bytes()
        self._load(packed, find_private.get()(file, packed))
        self.holder.versions.add(file, packed)
        return self

    def __reduce__(self) -> tuple:
        """Pickle the component with its examples. Cython's method for `Pipe` would skip `__getstate__`."""
        held = saving.save(self._model, keep_text=True), self.holder.is_training, self.holder.versions
        state = {**vars(self), "name": self.name, "holder": held}
        del state["_last_batch"]
        return Pipe.__new__, (type(self),), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        packed, is_training, versions = state["holder"]
        self.holder = ModelHolder(self._setup, saving.load(packed, self.target, self.settings))
        self.holder.is_training = is_training
        self.holder.versions = versions
        self._last_batch = WeakSet()
