"""An export, cut into uploads: each is a file or a folder that one sender handed in."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from marking.files import File, course_roots, version_of
from marking.platforms import Stamp, stamp_in
from marking.roster import MOODLE


@dataclass(frozen=True, eq=False)
class Upload:
    """`name` is its path, below any folder that holds the whole class."""

    name: str
    files: list[File]
    is_folder: bool
    stamp: Stamp | None

    @cached_property
    def version(self) -> str:
        return version_of(self.files)


def uploads_in(files: list[File], is_named: Callable[[str], bool]) -> list[Upload]:
    """Each top file or folder is one, unless it holds a platform's export or a path `is_named`."""
    top, beside = 0, []
    while wrapped := _whole_class(files, top):
        beside += _cut([file for file in files if len(file.parts) == top + 1], top, top, is_named)
        top, files = top + 1, wrapped
    found = [*_cut(files, top, top, is_named), *beside]
    return sorted(found, key=lambda upload: upload.name.casefold())


def _whole_class(files: list[File], depth: int) -> list[File]:
    """What the only folder holds, unless that is one student's notebook or clone."""
    inside = [file for file in files if len(file.parts) > depth + 1]
    loose = [file for file in files if len(file.parts) == depth + 1]
    if len(_entries(inside, depth)) != 1 or _stamp(inside[0], depth) or _notebooks(loose):
        return []
    roots = course_roots(inside)
    works = {
        next((root for root in roots if file.parts[: len(root)] == root), file.parts)
        for file in _notebooks(inside)
    }
    return inside if len(works) > 1 or _ids(inside, depth) else []


def _cut(
    files: list[File], top: int, depth: int, is_named: Callable[[str], bool]
) -> Iterator[Upload]:
    for name, held in _entries(files, depth).items():
        first, stamp = held[0], _stamp(held[0], depth)
        inner = {"/".join(f.parts[top : k + 1]) for f in held for k in _below(f, depth)}
        can_open = not stamp and all(_below(file, depth) for file in held)
        if can_open and (len(_ids(held, depth)) > 1 or any(map(is_named, inner))):
            yield from _cut(held, top, depth + 1, is_named)
        else:
            path = "/".join((*first.parts[top:depth], name))
            yield Upload(path, held, _is_folder(first, depth), stamp)


def _entries(files: list[File], depth: int) -> dict[str, list[File]]:
    """Moodle begins all that one sender handed in with the same name and number."""
    entries = defaultdict(list)
    for file in files:
        stamp = _stamp(file, depth)
        is_moodle = stamp and stamp.platform == MOODLE
        entries[f"{stamp.name}_{stamp.id}" if is_moodle else file.parts[depth]].append(file)
    return entries


def _notebooks(files: list[File]) -> list[File]:
    return [file for file in files if file.may_be_notebook]


def _ids(files: list[File], depth: int) -> set[str]:
    """The platforms' ids in the paths of notebooks, below this depth."""
    stamps = (_stamp(file, k) for file in _notebooks(files) for k in _below(file, depth))
    return {stamp.id for stamp in stamps if stamp}


def _below(file: File, depth: int) -> range:
    return range(depth + 1, len(file.parts))


def _stamp(file: File, depth: int) -> Stamp | None:
    return stamp_in(file.parts[depth], is_folder=_is_folder(file, depth))


def _is_folder(file: File, depth: int) -> bool:
    return len(file.parts) > depth + 1 and not file.parts[depth].lower().endswith(".zip")
