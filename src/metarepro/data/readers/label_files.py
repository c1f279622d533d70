"""Image sets whose classes are given by a table, with a row for each image."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

import pyarrow as pa

from metarepro.data.readers.columns import Vocabulary
from metarepro.data.readers.image_files import SUFFIXES, ImageFile
from metarepro.data.readers.image_folders import Classes
from metarepro.data.readers.names import composed, folded
from metarepro.data.readers.sheets import open_sheet
from metarepro.data.readers.split_files import Entry
from metarepro.errors import InputError, some

LABEL_HEADINGS = ["label", "class", "labels", "class_name", "category", "target"]
NO_LABEL = {"", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan"}
FILE_HEADINGS = ["file", "filename", "file_name", "path", "image", "image_id", "id"]


class Finder:
    """Finds an image by the end of its path, with or without its ending. A table may give more of the path, or less."""

    def __init__(self, files: list[ImageFile]) -> None:
        self.by_end: dict[tuple[str, ...], list[ImageFile]] = defaultdict(list)
        for file in files:
            for name in (file.name, file.name.with_suffix("")):
                parts = self.parts(str(name))
                for start in range(len(parts)):
                    self.by_end[parts[start:]].append(file)

    @staticmethod
    def parts(path: str) -> tuple[str, ...]:
        return PurePosixPath(composed(path).replace("\\", "/")).parts

    def matches(self, path: str) -> list[ImageFile]:
        parts = self.parts(path)
        for start in range(len(parts)):
            # test/1.png is not train/1.png: folders are dropped only above the image's whole path.
            found = [
                one
                for one in self.by_end.get(parts[start:], [])
                if not start or len(one.name.parts) == len(parts) - start
            ]
            if found:
                return found
        return []

    def fit(self, cells: set[str]) -> int:
        """How well a column names the images. An ending counts too, since row numbers may be the stems by chance."""
        return sum(1 + (PurePosixPath(cell).suffix.lower() in SUFFIXES) for cell in cells if self.matches(cell))


def label_column(path: Path, columns: list[str], file_column: str) -> str:
    # Pandas writes its index without a name, and reads it back with this one.
    others = [name for name in columns if folded(name) not in (folded(file_column), "split", "unnamed: 0")]
    named = [name for heading in LABEL_HEADINGS for name in others if folded(name) == heading]
    if not named and len(others) != 1:
        raise InputError(f"{path} has the columns {some(columns, 20)}. Set `label` to the one that holds the classes.")
    return (named or others)[0]


def labelled_images(
    files: list[ImageFile], path: Path, label: str | None, similar_names: str | None
) -> tuple[Classes, list[Entry], list[str]]:
    """The files of each class, the entries of a column `split` if there is one, and notes."""
    source, finder = files[0].source, Finder(files)
    sheet = open_sheet(path, [*FILE_HEADINGS, *([label] if label else LABEL_HEADINGS), "split"])
    columns = list(filter(None, sheet.header.columns))
    if not columns or any(map(finder.matches, columns)):
        raise InputError(f"{path} has no header. Add a first row that names its columns, such as: file,label")
    rows = {row: dict(zip(columns, map(str.strip, cells), strict=True)) for row, cells in sheet.records(columns)}
    rows = {row: cells for row, cells in rows.items() if any(cells.values())}
    fits = {name: finder.fit({cells[name] for cells in rows.values()}) for name in columns}
    file_column = max(columns, key=lambda name: (fits[name], folded(name) in FILE_HEADINGS))
    if not fits[file_column]:
        raise InputError(f"No column of {path} names the images in {source}, such as '{files[0].name}'. Add one.")
    label = sheet.header.columns[sheet.position(label or label_column(path, columns, file_column))]
    listed: dict[PurePosixPath, int] = {}
    for row, cells in rows.items():
        matches, where = finder.matches(cells[file_column]), f"{path}, row {row}: '{cells[file_column]}'"
        if not matches:
            raise InputError(f"{where} is not among the images in {source}. Correct or remove the row.")
        if len(matches) > 1:
            raise InputError(f"{where} may be {some(one.name for one in matches)}. Write its whole path.")
        if cells[label] in NO_LABEL:
            raise InputError(f"{where} has no label. Give it one, or remove the row.")
        if rows[earlier := listed.setdefault(matches[0].name, row)][label] != cells[label]:
            raise InputError(f"{where} has another label in row {earlier}. Keep one.")
    vocabulary = Vocabulary()
    codes = vocabulary.encode(pa.array([cells[label] for cells in rows.values()]))
    names, places = vocabulary.in_order(similar_names, str(path))
    classes_by_row = {row: names[place] for row, place in zip(rows, places[codes], strict=True)}
    classes: dict[str, list[ImageFile]] = defaultdict(list)
    for file in (file for file in files if file.name in listed):
        classes[classes_by_row[listed[file.name]]].append(file)
    split = sheet.header.columns[sheet.position("split")] if sheet.has("split") else None
    entries = [(f"{path}, row {row}", classes_by_row[row], cells[split]) for row, cells in rows.items() if split]
    unlisted = [file.name for file in files if file.name not in listed]
    notes = [f"Left out {len(unlisted):,} images that {path.name} does not list: {some(unlisted, 2)}."]
    return classes, entries, (notes if unlisted else []) + sheet.notes()
