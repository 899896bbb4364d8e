from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import Problem, one_state, problems, trajectories
from scipy import optimize, special, stats

from companion import MDP, exact, gradients, policies, rollout, surrogate, worlds
from companion.episodes import rollout_each

CLINIC, DIALS, PRESENT = worlds.clinic().mdp, worlds.clinic_features(), np.log([3 / 7, 3 / 7])
SEEDS = st.integers(0, 999)


def looping(seed):
    """A discounted world with loops. In some, no episode ends."""
    rng = np.random.default_rng(seed)
    states, actions, ending = rng.integers(2, 5), rng.integers(2, 4), rng.choice([0, 0.3])

    def outcomes():
        chances = rng.dirichlet([0.5, 0.5])
        return [(p, rng.integers(states), rng.normal(), rng.random() < ending) for p in chances]

    table = [[outcomes() for _ in range(actions)] for _ in range(states)]
    b, pi = rng.dirichlet(np.ones(actions), (2, states))
    return Problem(table, rng.dirichlet(np.ones(states)), rng.choice([0.3, 0.9]), b, pi)


ANY_WORLD = problems() | SEEDS.map(looping)


def solved(problem, policy):
    """J, the discounted visits and the advantages, by dense algebra on the table."""
    rewards, moves = np.zeros(policy.shape), np.zeros((*policy.shape, len(policy)))
    for s, a in np.ndindex(policy.shape):
        for p, following, reward, ends in problem.table[s][a]:
            rewards[s, a] += p * reward
            moves[s, a, following] += problem.gamma * p * (not ends)
    future = np.linalg.inv(np.eye(len(policy)) - np.einsum("sa,sat->st", policy, moves))
    v = future @ (policy * rewards).sum(axis=1)
    return problem.start @ v, problem.start @ future, rewards + moves @ v - v[:, None]


def true_gain(problem, target):
    return solved(problem, target)[0] - solved(problem, problem.behaviour)[0]


def parameters(shape, seed, with_features):
    rng = np.random.default_rng(seed)
    if with_features:
        return rng.normal(size=2), rng.normal(size=(*shape, 2))
    return rng.normal(size=shape), None


def softmax(theta, features):
    return special.softmax(theta if features is None else features @ theta, axis=1)


def slopes(function, theta):
    nudges = 1e-5 * np.eye(theta.size).reshape(-1, *theta.shape)
    return np.array([function(theta + h) - function(theta - h) for h in nudges]) / 2e-5


@given(ANY_WORLD)
def test_the_performance_difference_lemma(problem):
    found = surrogate.gain(problem.mdp, problem.behaviour, problem.target)
    assert found == pytest.approx(true_gain(problem, problem.target), abs=1e-9)


@given(problems(covered=True))
def test_the_surrogate_is_the_mean_of_each_steps_own_ratio_times_its_advantage(problem):
    terms = problem.target / problem.behaviour * solved(problem, problem.behaviour)[2]
    mean = sum(
        path.chance * problem.gamma**t * terms[s, a]
        for path in trajectories(problem.table, problem.start, problem.behaviour)
        for t, (s, a, _) in enumerate(path.steps)
    )
    found = surrogate.objective(problem.mdp, problem.behaviour, problem.target)
    assert found == pytest.approx(mean, abs=1e-9)


@given(ANY_WORLD, SEEDS, st.booleans())
def test_the_surrogate_has_the_value_and_the_gradient_of_the_gain(problem, seed, with_features):
    theta, features = parameters(problem.target.shape, seed, with_features)
    mdp, b = problem.mdp, softmax(theta, features)
    assert surrogate.objective(mdp, b, b) == pytest.approx(0, abs=1e-9)
    np.testing.assert_allclose(
        slopes(lambda t: surrogate.objective(mdp, b, softmax(t, features)), theta),
        slopes(lambda t: solved(problem, softmax(t, features))[0], theta),
        atol=1e-6,
    )


@given(ANY_WORLD, st.sampled_from([0.001, 0.03, 0.3, 1]))
def test_the_bound_lies_under_the_gain_and_the_surrogate(problem, share):
    pi = (1 - share) * problem.behaviour + share * problem.target
    three = problem.mdp, problem.behaviour, pi
    above = min(true_gain(problem, pi), surrogate.objective(*three))
    assert surrogate.lower_bound(*three) <= above + 1e-12


def penalty(mdp, b, pi):
    return surrogate.objective(mdp, b, pi) - surrogate.lower_bound(mdp, b, pi)


def test_with_loops_the_penalty_is_the_published_one():
    mdp = one_state([(1, 1, False)], [(1, 0, False)], gamma=0.9)
    assert penalty(mdp, [[0.5, 0.5]], [[0.6, 0.4]]) == pytest.approx(4 * 0.5 * 0.9 / 0.01 * 0.1**2)


def test_without_loops_the_penalty_counts_the_steps_that_there_are():
    mdp = worlds.five_rights().mdp  # under coin tosses, the last turn's advantage is ±½
    pi = policies.everywhere(mdp, [0.4, 0.6])
    assert penalty(mdp, policies.uniform(mdp), pi) == pytest.approx(4 * 0.5 * 0.1**2 * 10)


def test_a_branch_that_never_ends_counts_as_a_loop():
    stop, enter = [(1, 0, 0, True)], [(1, 1, 0, False)]
    table = [[stop, enter], [[(1, 1, 1, False)], [(1, 1, -1, False)]]]
    mdp = MDP.from_table(table, start=[1, 0], gamma=0.5)
    b, pi = policies.uniform(mdp), policies.everywhere(mdp, [0.4, 0.6])
    assert surrogate.lower_bound(mdp, b, pi) < exact.value(mdp, pi) < 0


def test_loops_without_a_discount_have_no_bound():
    mdp = one_state([(1, 1, False)], [(1, 0, True)])
    with pytest.raises(ValueError, match="gamma under 1"):
        surrogate.lower_bound(mdp, [[0.5, 0.5]], [[0.6, 0.4]])


@given(ANY_WORLD, SEEDS, st.booleans())
def test_the_natural_gradient_solves_fishers_equation(problem, seed, with_features):
    theta, features = parameters(problem.target.shape, seed, with_features)
    pi = softmax(theta, features)
    scores = slopes(lambda t: np.log(softmax(t, features)), theta)
    fisher = np.einsum("s,sa,isa,jsa->ij", solved(problem, pi)[1], pi, scores, scores)
    found = surrogate.natural_gradient(problem.mdp, theta, features=features)
    gradient = slopes(lambda t: solved(problem, softmax(t, features))[0], theta)
    np.testing.assert_allclose(fisher @ found.ravel(), gradient, atol=1e-6)


@given(SEEDS)
def test_the_natural_step_is_the_same_on_any_mixture_of_the_dials(seed):
    problem = looping(seed)
    theta, features = parameters(problem.target.shape, seed, with_features=True)
    mix = np.array([[30, 1], [-2, 0.5]])

    def stepped(theta, features):
        step = surrogate.natural_gradient(problem.mdp, theta, features=features)
        return softmax(theta + 0.1 * step, features)

    mixed = stepped(np.linalg.solve(mix, theta), features @ mix)
    np.testing.assert_allclose(mixed, stepped(theta, features), atol=1e-6)


@given(SEEDS, st.sampled_from([0.1, 1, 30]))
def test_in_a_table_the_natural_step_is_the_tilt_and_does_no_harm(seed, strength):
    problem = looping(seed)
    b, theta = problem.behaviour, np.log(problem.behaviour)
    tilt = special.softmax(theta + strength * solved(problem, b)[2], axis=1)
    for features in (None, np.eye(b.size).reshape(*b.shape, -1)):
        start = theta if features is None else theta.ravel()
        step = surrogate.natural_gradient(problem.mdp, start, features=features)
        np.testing.assert_allclose(softmax(start + strength * step, features), tilt, atol=1e-7)
    assert true_gain(problem, tilt) >= -1e-12


def test_the_tilt_is_the_peak_of_the_surrogate_less_the_divergence():
    problem, strength = looping(0), 2
    mdp, b, visits = problem.mdp, problem.behaviour, solved(problem, problem.behaviour)[1]

    def loss(theta):
        pi = softmax(theta.reshape(b.shape), None)
        return visits @ stats.entropy(pi, b, axis=1) / strength - surrogate.objective(mdp, b, pi)

    peak = softmax(optimize.minimize(loss, np.zeros(b.size)).x.reshape(b.shape), None)
    tilt = policies.tilted(b, surrogate.advantages(mdp, b), strength)
    np.testing.assert_allclose(peak, tilt, atol=1e-3)


def test_the_clip_takes_away_gains_and_keeps_losses():
    ratios = [0.5, 1.1, 2, 0.5, 1.1, 2]
    advantages = [1, 1, 1, -1, -1, -1]
    assert surrogate.clipped(ratios, advantages) == pytest.approx([0.5, 1.1, 1.2, -0.8, -1.1, -2])
    unclipped = surrogate.clipped(ratios, advantages, clip=np.inf)
    assert unclipped == pytest.approx(np.multiply(ratios, advantages))


@given(problems(), SEEDS, st.booleans(), st.sampled_from([0.05, 0.2, np.inf]))
def test_ppo_climbs_the_clipped_objective(problem, seed, with_features, clip):
    theta, features = parameters(problem.target.shape, seed, with_features)
    b = softmax(theta, features)
    batch = rollout(problem.mdp, b, 8, rng=seed)
    steps = []
    for start, length in zip(batch.starts, batch.lengths, strict=True):
        for t in range(length):
            rest = batch.rewards[start + t : start + length]
            earned = sum(problem.gamma**k * reward for k, reward in enumerate(rest))
            steps.append((t, batch.states[start + t], batch.actions[start + t], earned))
    usual = {s: np.mean([g for _, there, _, g in steps if there == s]) for _, s, _, _ in steps}

    def objective(theta):
        ratios, total = softmax(theta, features) / b, 0
        for t, s, a, earned in steps:
            held = min(ratios[s, a], 1 + clip) if earned > usual[s] else max(ratios[s, a], 1 - clip)
            total += problem.gamma**t * held * (earned - usual[s])
        return total / 8

    climbed = theta
    for _ in range(3):
        climbed = climbed + 0.5 * slopes(objective, climbed).reshape(theta.shape)
    found = surrogate.ppo(batch, theta, step_size=0.5, passes=3, clip=clip, features=features)
    np.testing.assert_allclose(found, climbed, atol=1e-6)


def test_one_pass_is_reinforce():
    batch = rollout(CLINIC, policies.softmax(PRESENT, DIALS), 50, rng=0)
    usual = np.zeros(CLINIC.n_states)
    usual[batch.states] = batch.returns_to_go - surrogate.sampled_advantages(batch)
    step = gradients.reinforce(batch, PRESENT, features=DIALS, baseline=usual)
    found = surrogate.ppo(batch, PRESENT, step_size=3, passes=1, features=DIALS)
    np.testing.assert_allclose(found, PRESENT + 3 * step)


@pytest.mark.parametrize("features", [DIALS, None], ids=["two dials", "a table"])
def test_each_learner_of_a_round_updates_as_it_would_alone(features):
    two = np.array([PRESENT, [2, 1]])
    starts = two if features is not None else policies.logits(two, DIALS)
    options = {"step_size": 0.3, "features": features}
    together = surrogate.ppo_round(CLINIC, np.repeat(starts, 100, axis=0), 10, rng=0, **options)
    for theta, found in zip(starts, np.split(together, 2), strict=True):
        played = rollout(CLINIC, policies.softmax(theta, features), 1000, rng=1)
        alone = [surrogate.ppo(played.take(one), theta, **options) for one in played.batches(100)]
        values = (exact.values(CLINIC, policies.softmax(t, features)) for t in (found, alone))
        assert stats.ks_2samp(*values).pvalue > 1e-3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"clip": 0}, "clip must be above 0"),
        ({"clip": np.nan}, "clip must be a finite number"),
        ({"passes": 0}, "passes must be a whole number"),
        ({"step_size": -1}, "step_size must not be negative"),
        ({"n": 0}, "the number of episodes n"),
        ({"thetas": PRESENT}, "one for each run"),
    ],
)
def test_bad_options_are_named(options, words):
    usual = {"thetas": [PRESENT], "n": 5, "step_size": 1, "features": DIALS}
    with pytest.raises(ValueError, match=words):
        surrogate.ppo_round(CLINIC, **usual | options)


def test_what_cannot_be_climbed_is_refused():
    batch = rollout(CLINIC, policies.uniform(CLINIC), 5, rng=0)
    with pytest.raises(ValueError, match="truncated"):
        surrogate.ppo(replace(batch, truncated=[True] * 5), PRESENT, step_size=1, features=DIALS)
    with pytest.raises(ValueError, match="theta's policy"):
        surrogate.ppo(batch, np.zeros((3, 2)), step_size=1)
    stack = np.stack([policies.uniform(CLINIC)] * 2)
    shuffled = rollout_each(CLINIC, stack, 2, rng=0).take([0, 2, 1, 3])
    with pytest.raises(ValueError, match="in their order"):
        surrogate.ppo(shuffled, stack, step_size=1)
    with pytest.raises(ValueError, match="ratios"):
        surrogate.clipped([-0.1, 0.2], [1, 1])  # logarithms of ratios, given by mistake
    with pytest.raises(ValueError, match="never"):
        surrogate.ppo_round(one_state([(1, 1, False)], gamma=0.9), [[[0]]], 5, step_size=1)
