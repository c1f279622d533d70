"""Bringing the records of format 1 to the present format, in place. No folder is renamed, and nothing is removed.

Format 1 keyed a run by module paths and a fingerprint of all its code, and named the folders that it read. From those,
this writes the settings as `metarepro.runs` now has them.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from metarepro.component import stable_name
from metarepro.data.catalogue import built_in_sets
from metarepro.plugins import part_attribute
from metarepro.runs.data import Download
from metarepro.runs.tasml import tagged
from metarepro.store import code
from metarepro.store.identity import digest
from metarepro.store.locks import locked
from metarepro.store.pins import pin
from metarepro.store.records import FORMAT, Record, read_record
from metarepro.store.runs import RUNS, Item, canonical, settings_key
from metarepro.upgrading.format_1_files import upgraded_files

# Stands for the edited files of a run whose fingerprint is neither the release's nor that of a plugin as it is now.
UNKNOWN_CODE = "earlier-edits"
READERS = (
    *("images", "embeddings", "table", "glyphs", "cifar_fs"),
    *("omniglot", "mini_imagenet", "leo", "air_quality", "omnipush"),
)
RENAMED = {
    **dict.fromkeys(READERS, "prepare"),
    "download_folder": "download",
    "download_model": "download_backbone",
    "backbone": "train_backbone",
    "bank": "draw_bank",
    "weights": "task_weights",
    "rate": "excess_risk",
    "accuracy": "score_images",
    "baselines": "score_baselines",
    "timing": "time_steps",
}


class Untranslatable(Exception):
    """For now: a run that it read is gone, or its plugin belongs to another config."""


@cache
def released_modules() -> dict[str, list[str]]:
    """The digest of each module of the release, then its imports."""
    listed = json.loads(Path(__file__).with_name("format_1_modules.json").read_bytes())
    return {f"metarepro.{name}": [own, *(f"metarepro.{one}" for one in rest)] for name, (own, *rest) in listed.items()}


def modules_in(settings: Any) -> Iterator[str]:
    if isinstance(settings, dict):
        yield from settings.get("$component", [])[:1]
        settings = list(settings.values())
    for item in settings if isinstance(settings, list) else []:
        yield from modules_in(item)


def edits_of(old: Record) -> dict[str, str]:
    """Its plugins' digests, if they and the release give its fingerprint."""
    waiting = {f"metarepro.stages.{old['stage']}", *modules_in(old["settings"])}
    if not all(name.startswith("metarepro.") or code.source_file(name) for name in waiting):
        raise Untranslatable
    digests, seen = {}, set[str]()
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        if name in released_modules():
            digests[name], *imports = released_modules()[name]
            waiting |= set(imports)
        elif name.partition(".")[0] != "metarepro" and (path := code.source_file(name)):
            digests[name], imported = code.inspect(path, name)
            waiting |= imported
    if hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest() != old["code"]:
        digests[UNKNOWN_CODE] = "unknown"
    return {name: value for name, value in digests.items() if name not in released_modules()}


class Translation:
    """One record. The runs that it read are translated already, and keep their old settings under `was`."""

    def __init__(self, old: Record, records: dict[str, Record]) -> None:
        self.old, self.records, self.edits = old, records, edits_of(old)
        self.covers: list[Item] = [0]
        self.stage = RENAMED.get(old["stage"], old["stage"])
        self.settings = canonical(self.reshaped(self.renamed(old["settings"])))

    def earlier(self, name: str) -> Record:
        if name not in self.records or not self.records[name].is_present_format:
            raise Untranslatable
        return self.records[name]

    def renamed(self, value: Any) -> Any:
        """With keys in place of folders, and stable names in place of module paths."""
        if isinstance(value, list):
            return list(map(self.renamed, value))
        if isinstance(value, dict) and "$component" in value:
            module, factory, options = value["$component"]
            # Only as a dataclass's field did a plugin's own `part` have its full effect.
            line = None if module.startswith("metarepro.") else part_attribute(module, factory)
            field = {"part": getattr(line.value, "value", None)} if line and hasattr(line, "annotation") else {}
            return {stable_name(module, factory): field | self.renamed(options)}
        if isinstance(value, dict):
            return {key: self.renamed(item) for key, item in value.items()}
        if isinstance(value, str) and value in self.old["upstream"]:
            if value not in self.records and value in download_keys():
                return download_keys()[value]
            self.edits |= self.earlier(value).codes[0].edits
            return self.earlier(value)["settings_key"]
        return value

    def targets(self, bank: str, split: str) -> tuple[int, ...]:
        index, count = self.old["settings"].get("shard", (0, 1))
        return tuple(one for one in range(self.earlier(bank)["was"]["targets"][split]) if one // 10 % count == index)

    def reshaped(self, new: dict[str, Any]) -> dict[str, Any]:
        old = self.old["settings"]
        match self.old["stage"]:
            case reader if reader in READERS:
                return {"reader": {reader: new}}
            case "download" | "download_folder":
                return new | {"is_folder": self.old["stage"] == "download_folder"}
            case "download_model":
                return {"repository": old["name"], "commit": downloaded_commit(self.old)}
            case "hub_features":
                return {"images": new["images"], "backbone": new["model"]}
            case "meta_train":
                self.stage = "pretrain" if "residual_model" in new["setup"]["model"] else "meta_train"
                self.covers = new.pop("seeds")
            case "bank":
                del new["targets"]
            case "weights":
                self.covers = [one for tag in ("val", "test") for one in tagged(tag, self.targets(old["bank"], tag))]
            case "adapt":
                self.covers = [*self.targets(old["bank"], old["split"])]
                return {"adaptation": adaptation(new), "split": new["split"]}
            case "choose":
                self.covers = [len(self.earlier(old["trials"][0]).covers)]
            case "adapt_chosen":
                (tuned_on,), bank = self.earlier(old["choice"]).covers, old["candidates"][0]["bank"]
                self.covers = [*tagged(tuned_on, self.targets(bank, "test"))]
                return {"choice": new["choice"], "candidates": list(map(adaptation, new["candidates"]))}
            case "rate":
                self.covers = list(range(new.pop("seeds")))
            case "score" | "accuracy" | "label_noise" | "fits" | "variance":
                self.covers = new.pop("seeds", None) or [new.pop("seed")]
                return new | {"setup": None, "split": "test" if self.stage.startswith("score") else None}
            case "score_table" | "baselines":
                candidates = list(map(candidate, new.pop("candidates", None) or new.pop("networks")))
                descriptions = new.pop("notes", None) or new["descriptions"]
                return new | {"candidates": candidates, "descriptions": descriptions, "split": "test"}
            case "timing":
                return new | {"timed_on": self.old["device"].split(":")[0]}
        return new


def adaptation(old: dict[str, Any]) -> dict[str, Any]:
    new = {key: old[key] for key in ("setup", "start", "seed")}
    if not (tuning := old["conditioning"]):
        return new
    objective = {key: tuning[key] for key in ("top_m", "beta", "batch", "optimiser")} | {"steps": old["steps"]}
    others = {key: tuning[key] for key in ("weights", "weighted", "stack")}
    return new | {"conditioning": others | {"objective": objective, "bank": old["bank"]}}


def candidate(old: dict[str, Any]) -> dict[str, Any]:
    seeds, keys = zip(*old["trained"], strict=True)
    return {"setup": old["setup"], "trained": keys[0], "seeds": seeds}


def downloaded_commit(old: Record) -> str:
    """The hub's client notes it beside each file. From now on, `main` of that model means this commit."""
    commit = (old.folder / "model/.cache/huggingface/download/config.json.metadata").read_text().split()[0]
    pin(old["settings"]["name"], "main", commit)
    return commit


@cache
def download_keys() -> dict[str, str]:
    """Of the built-in downloads, by their old names, since people delete those folders to save space."""
    no_code, keys = hashlib.sha256(b"[]").hexdigest(), {}
    for file in (file for definition, _ in built_in_sets().values() for file in definition.downloads):
        stage, settings = "download_folder" if file.is_folder else "download", file._asdict()
        old = {"stage": stage, "settings": {key: settings[key] for key in ("url", "sha256", "holds")}, "code": no_code}
        keys[f"{stage}-{digest(old)[:12]}"] = Download(**settings).settings_key
    return keys


def migrated(record: Record, records: dict[str, Record]) -> bool:
    # Another process may have got there first.
    record.content = (read_record(record.path) or record).content
    with suppress(Untranslatable, KeyError, FileNotFoundError):
        if not record.is_present_format:
            new = Translation(record, records)
            changes = {
                "format": FORMAT,
                "stage": new.stage,
                "was": record["settings"],
                "settings": new.settings,
                "settings_key": settings_key(new.stage, new.settings),
                "covers": new.covers,
                "code": [{"revisions": {}, "edits": new.edits}],
                "job": "",
            }
            record.content |= changes | upgraded_files(record, new.covers)
            record.write()
    return record.is_present_format


def migrate(records: dict[str, Record]) -> None:
    """`records` are in the order in which they were finished. One that cannot be translated yet is left as it is."""
    if waiting := [record for record in records.values() if not record.is_present_format]:
        with locked(RUNS / ".migration.lock", wait=True):  # type: ignore[union-attr]
            # A run that was deleted and made again is younger than those that read it, so it takes another round.
            while len(left := [record for record in waiting if not migrated(record, records)]) < len(waiting):
                waiting = left
