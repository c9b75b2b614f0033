"""Tables that have no declaration: which files are which table, and what their columns mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from crashsev.data.sources import checksums
from crashsev.io.folders import in_parts
from crashsev.io.text import Table
from crashsev.schema import national, parts
from crashsev.schema.declaration import File
from crashsev.schema.inference import Inference, infer
from crashsev.schema.options import DataOptions
from crashsev.support.errors import InputError, Question, quoted
from crashsev.support.progress import doing


@dataclass
class Files:
    """Tables that have no declaration, as they were read, and what the user has said of them."""

    title: str
    read: dict[Path, Table]
    options: DataOptions
    notes: list[str] = field(default_factory=list)
    on_disk: bool = True
    credit: str = ""

    def __post_init__(self) -> None:
        self.format = national.recognise(self.read.values())
        found = parts.Parts(self.read, self.format, self.options.meaning)
        paths = found.by_table()
        self.by_file = bool(parted := in_parts(paths))
        self.paths = parted or paths
        self.renamed = {n: own for n in self.paths if (own := found.renamed(self.paths[n]))}
        self.tables = {
            name: [parts.rename(self.read[path], self.renamed.get(name, {})) for path in own]
            for name, own in self.paths.items()
        }
        self.sha256 = checksums(self.paths) if self.on_disk else {}
        places = ((str(path.resolve()), name) for name, own in self.paths.items() for path in own)
        self.listed = [
            File(path=path, table=name, sha256=checksum)
            for (path, name), checksum in zip(places, self.sha256.values())
        ]
        if len({file.sha256 for file in self.listed}) < len(self.listed):
            raise InputError("two of the files have the same content. Give each only once.")
        self.notes = [*self.notes, *self._notes()]

    def _notes(self) -> Iterator[str]:
        used = {path for own in self.paths.values() for path in own}
        if unused := [path.name for path in self.read if path not in used]:
            yield f"These are not the format's main tables, and were not used: {quoted(unused, 40)}"
        for name, files in self.tables.items():
            for new, old in self.renamed.get(name, {}).items():
                yield f"{new!r} was read as {old!r}, which means the same in another file"
            if not self.format.is_national and (partial := parts.unmatched(files)):
                yield parts.about_unmatched(partial)

    @contextmanager
    def naming_how_read(self) -> Iterator[None]:
        """How the files were read, such as in the wrong encoding, may be the cause of an error."""
        try:
            yield
        except InputError as error:
            error.args = (" ".join([*(f"{note}." for note in self.notes[:2]), str(error)]),)
            raise

    def infer(self) -> Inference:
        doing("Finding the target, the keys and the meanings of the columns")
        meanings = {
            next((own[name] for own in self.renamed.values() if name in own), name): meaning
            for name, meaning in self.options.meaning.items()
        }
        found = infer(self.tables, self.format, replace(self.options, meaning=meanings))
        counts = {name for names in found.target.counts.values() for name in names}
        if partial := counts.intersection(parts.unmatched(self.tables.get(found.target.table, []))):
            asked = f"The target is made from {quoted(sorted(partial))}, so every file needs that."
            found.questions.append(Question(asked))
        return found
