"""The Beijing multi-site air quality data (Chen 2017), split 64/16/20 in time."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from metarepro.data.definition import BuiltIn, Published
from metarepro.data.families.pool import write_standardised
from metarepro.data.families.windows import HOURS_FILE
from metarepro.data.readers.archives import list_files
from metarepro.data.readers.sheets import TextSheet
from metarepro.data.readers.spelling import Spelling
from metarepro.data.splits import PERIODS
from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError
from metarepro.progress import log

TIME = ["year", "month", "day", "hour"]
INPUTS = ["SO2", "NO2", "CO", "O3", "TEMP", "PRES", "DEWP", "RAIN"]
OUTPUT = "PM2.5"
STATION_FILE = "PRSA_Data_*.csv"

ARCHIVE = Published(
    "https://archive.ics.uci.edu/static/public/501/beijing+multi+site+air+quality+data.zip",
    "b04da438b2f331ac0ffd45aebdfec0d20d2367feb5f6948c4b1f7ce1191e33c4",
    "PRSA",
)
SUPPORT_NOTE = (
    "Support: random hours of a window at one station, whose other hours are the queries. "
    "So the errors are for filling gaps, not for forecasting."
)
DATASETS = {"air_quality": BuiltIn("windows", (ARCHIVE,), note=SUPPORT_NOTE)}


def station_files(source: Path) -> Iterator[tuple[str, bytes]]:
    """The published zip holds them in a second zip, beside unrelated files."""
    for name, opener in list_files(source).items():
        if name.match(STATION_FILE):
            with opener() as file:
                yield name.name, file.read()
        elif name.match("PRSA*.zip"):
            with opener() as file, zipfile.ZipFile(io.BytesIO(file.read())) as inner:
                members = [member for member in inner.namelist() if Path(member).match(STATION_FILE)]
                yield from ((Path(member).name, inner.read(member)) for member in members)


def read_station(name: str, content: bytes) -> pd.DataFrame:
    columns = [*TIME, *INPUTS, OUTPUT]
    sheet = TextSheet(Path(name), columns, content)
    spelling = Spelling(sheet)
    parts = [
        np.column_stack([spelling.numbers(cells, "Correct it.") for cells in part]) for part in sheet.batches(columns)
    ]
    spelling.check_decimal_mark()
    table = pd.DataFrame(np.concatenate(parts), columns=columns).dropna(subset=TIME)
    try:
        table["time"] = pd.to_datetime(table[TIME]).to_numpy().astype("datetime64[h]").astype(np.int64)
    except ValueError as error:
        raise InputError(f"{name} holds a date that does not exist: {error}") from None
    return table.sort_values("time")


def prepare(out: Path, *, sources: list[Path]) -> None:
    (source,) = sources
    stations = [read_station(*file) for file in sorted(dict(station_files(source)).items())]
    if not stations:
        raise InputError(f"{source} holds no {STATION_FILE} files.")
    everything = pd.concat(stations)
    table = everything.dropna()
    log.info("dropped %d of %d hours for missing values", len(everything) - len(table), len(everything))
    hours, values = table["time"].to_numpy(), table[[*INPUTS, OUTPUT]].to_numpy()
    period = np.digitize((hours - hours.min()) / np.ptp(hours), PERIODS)
    splits = {split: period == index for index, split in enumerate(SPLITS)}
    write_standardised(out, {split: values[rows] for split, rows in splits.items()}, len(INPUTS))
    for split, rows in splits.items():
        np.save(out / HOURS_FILE.format(split=split), hours[rows])
