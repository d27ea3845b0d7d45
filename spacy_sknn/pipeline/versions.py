"""Which saved versions a component knows, so that it never saves over another writer's work."""

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import OptionError, Remedy
from ..storage.container import checksum_of

_TAKE_IN = Remedy(
    "Load it again with spacy_sknn.load, call merge on each of its components with yours, and save that. "
    "Or save to another folder.",
    "Run the command again, or give --output another folder.",
)


@dataclass
class Versions:
    """The checksums of the models that a component has read from each file, written there, or merged."""

    by_file: dict[Path, set[bytes]] = field(default_factory=dict)

    def __contains__(self, file: Path) -> bool:
        return file.resolve() in self.by_file

    def add(self, file: Path, packed: bytes) -> None:
        """Record a model that the file has, or is about to have."""
        self.by_file.setdefault(file.resolve(), set()).add(checksum_of(packed))

    def update(self, other: "Versions") -> None:
        """Record all that another component knows."""
        for file, checksums in list(other.by_file.items()):
            self.by_file.setdefault(file, set()).update(checksums)

    def check(self, file: Path) -> None:
        """Raise ValueError if the component has used this file, and it now has an unknown model."""
        known = self.by_file.get(file.resolve())
        if known and file.is_file() and checksum_of(file.read_bytes()) not in known:
            raise stale_error(file.parent.parent)


def stale_error(folder: Path) -> ValueError:
    """Return the error for a save that would undo another writer's changes to a pipeline."""
    return OptionError(
        f"another writer has changed {folder} since this copy was loaded or saved. Saving would undo that, "
        "so no model was written. ",
        _TAKE_IN,
    )
