"""The regression tasks: physics against scipy and conservation laws, and measured data without leaks."""

import json

import numpy as np
import pytest
from builders import at, write_files
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from servers import beijing_archive, omnipush_files

from metarepro.data.builtin import air_quality, omnipush
from metarepro.data.families import double_pendulum, mass_spring, multi_mass_spring
from metarepro.data.families.pool import Pool
from metarepro.data.families.windows import Windows
from metarepro.errors import InputError
from metarepro.randomness import stream
from metarepro.registry import FAMILIES
from metarepro.runs.data import Simulate
from metarepro.stages.data import simulate

SPLITS = ("train", "val", "test")


def integrated(derivative, start, time):
    return solve_ivp(lambda t, state: derivative(state), (0, time), start, rtol=1e-10, atol=1e-12).y[:, -1]


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_gives_finite_tasks_that_differ(name):
    family = FAMILIES[name].component.build()
    tasks = family.sample(stream(0), 7, 9, "train")
    assert tasks.shape == (7, 9, family.inputs + family.outputs) and np.isfinite(tasks).all()
    assert len(np.unique(tasks[..., -1])) == 63


def test_sines_cover_every_phase_and_amplitude():
    x, y = np.moveaxis(FAMILIES["sine"].component.build().sample(stream(0), 2000, 6, "train"), -1, 0)
    basis = np.stack([np.sin(x), np.cos(x)], -1)
    fit = np.linalg.pinv(basis) @ y[..., None]
    np.testing.assert_allclose((basis @ fit)[..., 0], y, atol=1e-4)
    wave = fit[:, 0, 0] + 1j * fit[:, 1, 0]
    np.testing.assert_allclose(np.percentile(np.angle(wave), [0, 50, 100]), [-np.pi, 0, np.pi], atol=0.15)
    np.testing.assert_allclose(np.percentile(abs(wave), [0, 100]), [0.1, 5], atol=0.02)


@pytest.mark.parametrize("physics", [(2, 0.5, 2), (0.5, 2, 0.5), (1, 2, 1)], ids=["under", "over", "critical"])
def test_the_mass_spring_solves_its_equation_at_any_damping(physics):
    mass, damping, stiffness = physics
    for time in (0.3, 4, 10):
        wanted = integrated(lambda s: [s[1], (1 - damping * s[1] - stiffness * s[0]) / mass], [0, 0], time)[0]
        assert mass_spring.displacement(np.array(time), *map(np.float64, physics)) == pytest.approx(wanted, abs=1e-7)


def test_the_pendulums_derivative_has_the_corrected_term():
    wanted = [0.09126519, -0.10645584, -32.98055594, 9.36756357]
    np.testing.assert_allclose(
        double_pendulum.derivative(np.array([1, -0.5, 0.7, -0.4]), 1, 1, 9.81), wanted, atol=1e-7
    )


@given(st.integers(0, 10_000))
def test_the_pendulum_keeps_its_energy_and_agrees_with_scipy(seed):
    rng = stream(seed)
    m1, m2, gravity = physics = rng.uniform([0.5, 0.5, 5], [1.5, 1.5, 15])
    start = rng.uniform(-1, 1, 4) * [np.pi / 2, np.pi / 2, 1, 1]

    def energy(state):
        coupling = m2 * np.cos(state[0] - state[1])
        inertia = 4 * np.array([[m1 + m2, coupling], [coupling, m2]])
        return state[2:] @ np.linalg.solve(inertia, state[2:]) / 2 - 2 * gravity * ([m1 + m2, m2] @ np.cos(state[:2]))

    end = double_pendulum.advanced(start, *physics)
    assert energy(end) == pytest.approx(energy(start), abs=0.01)
    wanted = integrated(lambda state: double_pendulum.derivative(state, *physics), start, double_pendulum.HORIZON)
    np.testing.assert_allclose(end, wanted, atol=0.005)


@given(st.integers(0, 10_000))
def test_the_springs_keep_momentum_and_energy_and_agree_with_scipy(seed):
    rng = stream(seed)
    start, stiffness = rng.uniform(-1, 1, (2, 4, 2)), rng.uniform(0.5, 2, 6)

    def conserved(state):
        x, v = state
        lengths = np.array([np.linalg.norm(x[i] - x[j]) for i, j in multi_mass_spring.PAIRS])
        spin = (x[:, 0] * v[:, 1] - x[:, 1] * v[:, 0]).sum()
        return [*v.sum(0), spin], ((v**2).sum() + stiffness @ (lengths - 1) ** 2) / 2

    def derivative(flat):
        x, v = flat.reshape(2, 4, 2)
        return np.concatenate([v, multi_mass_spring.forces(x, stiffness)]).ravel()

    end = multi_mass_spring.advanced(*start, stiffness)
    np.testing.assert_allclose(conserved(end)[0], conserved(start)[0], atol=1e-10)
    assert conserved(end)[1] == pytest.approx(conserved(start)[1], rel=0.03)
    np.testing.assert_allclose(end.ravel(), integrated(derivative, start.ravel(), 0.5), atol=0.06)


def test_the_springs_support_tells_more_than_any_model_that_ignores_it():
    """Linear fits stand in for networks: one for all tasks, against one for each, both scored on other points."""
    x, y = np.split(multi_mass_spring.MultiMassSpring().sample(stream(0), 50, 200, "val"), 2, -1)
    x, y = np.concatenate([x, np.ones_like(x[..., :1])], -1), y / y.std((0, 1))
    shared = np.linalg.pinv(np.concatenate(x[:, :100])) @ np.concatenate(y[:, :100])
    own = np.linalg.pinv(x[:, :100]) @ y[:, :100]
    ignoring, adapting = (np.square(x[:, 100:] @ fit - y[:, 100:]).mean() for fit in (shared, own))
    assert adapting < ignoring / 10


def test_a_pool_keeps_its_splits_apart_and_is_scaled_by_training_tasks(tmp_path):
    simulate.simulate(at(Simulate(family=FAMILIES["mass_spring"].component, tasks=120), tmp_path))
    pool = Pool(tmp_path)
    first_points = np.concatenate([pool.splits[split][:, 0] for split in SPLITS])
    assert len(np.unique(first_points, axis=0)) == 144
    np.testing.assert_allclose(pool.splits["train"].mean((0, 1), dtype=float), 0, atol=1e-5)
    assert abs(pool.splits["test"].mean((0, 1))).max() > 1e-3
    for points, task in zip(*pool.sample_named(stream(0), 5, 100, "test"), strict=True):
        assert len(set(map(tuple, points)) & set(map(tuple, pool.splits["test"][task]))) == 100
    with pytest.raises(InputError, match="160 points each"):
        pool.sample_named(stream(0), 1, 161, "test")


def unscaled(folder, values, column):
    scaling = json.loads((folder / "scaling.json").read_text())
    return np.rint(values * scaling["spread"][column] + scaling["mean"][column]).astype(int)


def test_air_quality_windows_are_unbroken_and_split_in_time(tmp_path):
    air_quality.prepare(tmp_path, sources=[write_files(tmp_path, {"air.zip": beijing_archive()}) / "air.zip"])
    family, column = Windows(tmp_path), air_quality.INPUTS.index("TEMP")
    for split, period in zip(SPLITS, [(0, 639), (640, 799), (800, 999)], strict=True):
        windows, _ = family.sample_named(stream(0), 5000, 20, split)
        assert np.isfinite(windows).all() and windows.shape[-1] == family.inputs + 1 == 10
        hours = unscaled(tmp_path, windows[..., 1 + column], column)
        assert (hours.min(), hours.max()) == period and not (hours % 150 == 149).any()
        np.testing.assert_allclose(hours - hours.min(1, keepdims=True), (windows[..., 0] + 1) * 9.5, atol=1e-4)
    assert json.loads((tmp_path / "scaling.json").read_text())["mean"][column] == pytest.approx(319.5, abs=1)
    with pytest.raises(InputError, match="no 500 hours in a row"):
        family.sample_named(stream(0), 1, 500, "test")


def test_the_real_beijing_data_has_windows_in_most_test_weeks(tmp_path, real_data):
    air_quality.prepare(tmp_path, sources=[real_data / "beijing-air-quality.zip"])
    windows, weeks = Windows(tmp_path).sample_named(stream(0), 5000, 60, "test")
    assert np.isfinite(windows).all() and 38 <= len(set(weeks)) <= 43


def test_omnipush_keeps_an_objects_rotations_in_one_split(tmp_path):
    source = write_files(tmp_path / "site", omnipush_files())
    for seed in range(8):
        omnipush.prepare(tmp_path, sources=[source], split_seed=seed)
        objects = [unscaled(tmp_path, tasks[:, 0, 0], 0).tolist() for tasks in Pool(tmp_path).splits.values()]
        assert sorted(sum(objects, [])) == [0, *range(20)]
        assert [len(set(split)) for split in objects] == [14, 2, 4]
