"""A key must change when the numbers do."""

import json

import golden
import pytest
from builders import ROOT

from metarepro.config.loading import read_preset
from metarepro.data.catalogue import built_in_sets, own_kinds
from metarepro.learners.lava import Lava
from metarepro.planning.plan import Plan
from metarepro.saved.files import ALLOWED
from metarepro.stages.lava import score
from metarepro.store.revisions import REVISIONS


def test_numbers_move_only_with_a_revision_and_every_stage_and_component_is_checked(tmp_path, monkeypatch):
    found = golden.results()
    assert not (names := golden.moved(found)), golden.advice(found, names)
    assert found.keys() == json.loads(golden.GOLDEN.read_bytes()).keys(), "Keys changed. If that is meant: make release"

    monkeypatch.chdir(tmp_path)
    plans = [Plan(read_preset(preset, ROOT / "config"), ROOT / "config") for preset in ("quick", "laptop", "paper")]
    known = {name for plan in plans for run in plan.pending.values() for name, _ in run.lineage}
    known |= {name for role in ALLOWED.values() for name in role}
    known |= {reader.name for _, reader in [*built_in_sets().values(), *own_kinds().values()]}
    checked = {name for run, _ in found.values() for name, _ in run.lineage}
    assert known - checked <= golden.UNCHECKED and REVISIONS.keys() <= checked | golden.UNCHECKED


def slightly_more_damping(monkeypatch):
    monkeypatch.setattr(Lava, "damping", property(lambda self: 0.11, lambda self, value: None), raising=False)


def other_test_tasks(monkeypatch):
    monkeypatch.setattr(score, "stream", lambda split, stream=score.stream: stream(split, 1))


@pytest.mark.parametrize(("change", "name"), [(slightly_more_damping, "lava"), (other_test_tasks, "score")])
def test_a_change_to_a_learner_or_a_stage_fails_until_its_revision_is_raised(monkeypatch, change, name):
    def results():
        return golden.results(lambda run: repr(run).startswith("score-sine-lava-"))

    change(monkeypatch)
    assert name in golden.advice(found := results(), golden.moved(found)).split("They all use")[1]
    monkeypatch.setitem(REVISIONS, name, REVISIONS.get(name, 1) + 1)
    assert not golden.moved(results())
