"""Large models of awkward shapes, against dense linear algebra and closed forms."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion import MDP, bounds, datasets, dp, exact, policies, rollout, worlds
from companion._numerics import solver

PLANNERS = [dp.value_iteration, dp.modified_policy_iteration, dp.policy_iteration]


def tangled(seed, states=400, gamma=0.95, ending=0.0, actions=2):
    """Too far-flung for elimination, so the solver iterates."""
    rng = np.random.default_rng(seed)
    state, action, _ = np.indices((states, actions, 3)).reshape(3, -1)
    chances, size = rng.dirichlet(np.ones(3), states * actions).ravel(), len(state)
    following, ends = rng.integers(states, size=size), rng.random(size) < ending
    start = np.arange(states) == 0
    return MDP(state, action, chances, following, rng.normal(size=size), ends, start, gamma)


def dense(mdp, weights):
    """Σ weights · p, as a matrix over (state, next state)."""
    matrix = np.zeros((mdp.n_states, mdp.n_states))
    np.add.at(matrix, (mdp.state, mdp.next_state), weights * mdp.probability * ~mdp.terminated)
    return matrix


@pytest.fixture
def no_elimination(monkeypatch):
    monkeypatch.delattr(solver, "_eliminated")


@pytest.mark.usefixtures("no_elimination")
@pytest.mark.parametrize(("gamma", "ending"), [(0.1, 0), (0.9999, 0), (1, 0.3), (1, 0.005)])
def test_a_tangled_model_is_solved_by_iteration(gamma, ending):
    mdp = tangled(0, gamma=gamma, ending=ending)
    system = np.eye(400) - gamma * dense(mdp, 0.5)
    values = np.linalg.solve(system, np.bincount(mdp.state, 0.5 * mdp.probability * mdp.reward))
    b = policies.uniform(mdp)
    assert dp.evaluate(mdp, b) == pytest.approx(values, rel=1e-8, abs=1e-11)
    visits = np.linalg.solve(system.T, mdp.start)
    assert exact.visits(mdp, b, discount=gamma) == pytest.approx(visits, rel=1e-8, abs=1e-14)


@pytest.mark.usefixtures("no_elimination")
@pytest.mark.parametrize("lean", [0.5, 0.6, 0.65, 0.7, 1])
def test_iteration_tells_a_diverging_variance_from_a_finite_one(lean):
    mdp = tangled(0, gamma=1, ending=0.1)
    b, pi = policies.uniform(mdp), policies.everywhere(mdp, [lean, 1 - lean])
    radius = np.abs(np.linalg.eigvals(dense(mdp, (pi**2 / b)[mdp.state, mdp.action]))).max()
    for variance in (exact.ois_variance, exact.pdis_variance):
        assert np.isinf(variance(mdp, b, pi)) == (radius >= 1)


@pytest.mark.usefixtures("no_elimination")
def test_a_tangled_model_that_never_ends_is_known_at_once():
    mdp = tangled(0)
    assert exact.expected_length(mdp, policies.uniform(mdp)) == np.inf


@pytest.mark.usefixtures("no_elimination")
@pytest.mark.parametrize("jump", ["anywhere", "home"])
def test_a_long_way_round_with_rare_jumps_is_solved_by_iteration_too(jump):
    rng, n = np.random.default_rng(0), 1000
    leaps = rng.integers(n, size=n) * (jump == "anywhere")
    rewards = rng.normal(size=n)
    table = [
        [[(0.999, (s + 1) % n, rewards[s], False), (0.001, leaps[s], rewards[s], False)]]
        for s in range(n)
    ]
    mdp = MDP.from_table(table, start=np.arange(n) == 0, gamma=0.999)
    system = np.eye(n) - 0.999 * dense(mdp, 1)
    assert dp.evaluate(mdp, [[1]] * n) == pytest.approx(np.linalg.solve(system, rewards))
    visits = exact.visits(mdp, [[1]] * n, discount=0.999)
    assert visits == pytest.approx(np.linalg.solve(system.T, mdp.start))


def test_a_state_that_keeps_all_its_weight_never_reaches_scipy(monkeypatch):
    monkeypatch.setattr(solver, "splu", lambda *_, **__: pytest.fail("SciPy was called"))
    stuck = MDP.from_table([[[(1, 1, 0, False)]]] * 2, start=[1, 0], gamma=1)
    assert exact.expected_length(stuck, [[1], [1]]) == np.inf


def test_a_huge_value_elsewhere_does_not_spoil_an_iterated_one():
    mdp = tangled(0)
    pair = mdp.copies(2)
    fields = vars(pair) | {"reward": pair.reward * np.where(pair.state < 400, 1, 1e14)}
    mixed = MDP(*(fields[name] for name in MDP.__dataclass_fields__))
    alone = dp.evaluate(mdp, policies.uniform(mdp))
    assert dp.evaluate(mixed, policies.uniform(mixed))[:400] == pytest.approx(alone, abs=1e-11)


def test_a_short_rollout_solves_nothing(monkeypatch):
    monkeypatch.delattr(solver, "accumulate")
    endless, ending = tangled(0), tangled(0, ending=0.1)
    assert len(rollout(endless, policies.uniform(endless), 10, max_steps=10).rewards) == 100
    assert not rollout(ending, policies.uniform(ending), 10, rng=0).truncated.any()


@given(st.integers(0, 999), st.integers(2, 40), st.sampled_from([0, 0.5, 0.99, 0.9999]))
def test_the_quick_planners_find_what_plain_policy_iteration_does(seed, states, gamma):
    mdp = tangled(seed, states, gamma, ending=0.1 * (seed % 2), actions=3)
    *_, plain = dp.policy_steps(mdp)
    for plan in (dp.modified_policy_iteration, dp.policy_iteration):
        found = plan(mdp)
        assert found.values == pytest.approx(plain.values, abs=1e-7)
        assert dp.evaluate(mdp, found.policy) == pytest.approx(plain.values, abs=1e-7)


@pytest.mark.parametrize("plan", PLANNERS)
@pytest.mark.parametrize("slip", [0, 0.2])
def test_a_far_prize_on_a_chain_takes_few_solves(plan, slip, monkeypatch):
    n, solves, evaluated = 2000, [], dp._evaluated
    monkeypatch.setattr(dp, "_evaluated", lambda *a: solves.append(1) or evaluated(*a))
    onward = [[(1 - slip, s + 1, 0, False), (slip, max(s - 1, 0), 0, False)] for s in range(n)]
    onward[-1] = [(1, 0, 2, True)]
    table = [[[(1, 0, 1, True)], [(1, max(s - 1, 0), 0, False)], onward[s]] for s in range(n)]
    found = plan(MDP.from_table(table, start=np.arange(n) == 0, gamma=1))
    assert found.values == pytest.approx(np.full(n, 2))
    assert len(solves) < 20


def test_the_largest_ratio_across_a_wide_grid():
    mdp = worlds.gridworld("\n".join(["S" + "." * 39, *["." * 40] * 38, "." * 39 + "G"])).mdp
    row, column = np.divmod(np.arange(1600), 40)
    onward = np.c_[0 * row, column < 39, row < 39, 0 * row] + 1e-300 * (row + column == 78)[:, None]
    b, pi = policies.uniform(mdp), onward / onward.sum(axis=1, keepdims=True)
    assert exact.max_ratio(mdp, b, pi) == pytest.approx(4.0**39 * 2.0**39)  # along two edges
    assert exact.max_ratio(mdp, b, (b + pi) / 2) == np.inf  # a step back and forth gains


def peak_megabytes(job):
    tracemalloc.start()
    found, peak = job(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return found, peak / 1e6


def test_memory_follows_the_model():
    sepsis, clinicians = datasets.icu_sepsis()
    exact.value(sepsis, clinicians)
    values, peak = peak_megabytes(lambda: exact.values(sepsis, [clinicians] * 10))
    assert (values, peak < 50) == (pytest.approx([0.781845] * 10, abs=5e-7), True)
    wide = tangled(0, states=2, actions=40_000)
    policy, peak = peak_megabytes(lambda: policies.deterministic(wide, [7, 39_999]))
    assert (policy.argmax(axis=1).tolist(), peak < 5) == ([7, 39_999], True)


def test_bounds_take_repeats_as_estimators_do():
    x = np.random.default_rng(0).random(12)
    assert bounds.betting(x, repeats=3) == pytest.approx(list(map(bounds.betting, np.split(x, 3))))
    with pytest.raises(ValueError, match="equal repeats"):
        bounds.betting(x, repeats=5)
