"""The model that records show, found by counting where each action led."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from companion import policies
from companion._guards import checks
from companion._numerics import chains
from companion.arrays import Bools, Floats, Ints
from companion.markov._sharing import SharingMDP
from companion.mdp import MDP
from companion.records import Records
from companion.steps import Steps

_BEYOND_CHANCE = np.log(1e-9)


def counted_model(
    records: Steps, shape: tuple[int, int], *, untried: float | Literal["as logged"]
) -> MDP:
    """The MDP that the records show: p̂(s′ | s, a) = N(s, a, s′) / N(s, a), with mean rewards.

    `shape` is (states, actions). Evaluate a policy in it with `exact.value` or `dp`. No probability
    is needed, so long as nothing but the state swayed both an action and its outcome.

    The records say nothing of an action that was never tried in a state, so you must. With
    `untried="as logged"` it does what the state's other actions did. With a number it ends the
    episode with that reward, which stands for all that would have followed. See `untried_share`.

    Cut episodes are welcome, and the model then describes episodes that are left to run. A cut step
    counts in full: it paid its reward, and did not end. It is taken to have led where the uncut
    steps of its state and action led. If there are none, `untried` says what came next.

    At γ = 1, a few steps may form a loop that the true world lacks, and a policy caught in it has
    no value.
    """
    if untried != "as logged":
        checks.finite(untried, 'untried, if it is not "as logged",')
    records = Records.of(records)
    records.require_outcomes()
    tried = records.counts(shape) > 0
    _require_no_hidden_clock(records)
    n, paid = _counts(records, shape, untried)
    if untried != "as logged":
        return _model(records, n, paid, untried)
    # One more action gets all of a state's outcomes, and stands in for each that was not tried.
    pool = sparse.kron(np.ones((1, shape[1])), sparse.eye_array(shape[0]), format="csr")
    n, paid = (sparse.csr_array(sparse.vstack([table, pool @ table])) for table in (n, paid))
    stand_in = np.where(tried, np.arange(shape[1]), shape[1])
    return SharingMDP.of(_model(records, n, paid, untried=0), stand_in)


def untried_share(records: Steps, target: ArrayLike) -> float:
    """Σ d̂_π(s) π(a | s) over the pairs never tried: the discounted chance of reaching one.

    Going on from a pair whose next state was always hidden by a cut counts too. Raising `untried`
    by 1 raises the counted model's value of `target` by this much.
    """
    records, pi = Records.of(records), policies.checked(target, np.shape(target), "target policy")
    unpaid = replace(records, rewards=np.zeros(len(records.rewards)))
    model = counted_model(unpaid, pi.shape, untried=1)
    paid = np.vecdot(pi, model.expected_reward)
    return chains.total(model.moves(model.gamma * pi), paid, model.start)


def _counts(
    records: Records, shape: tuple[int, int], untried: float | Literal["as logged"]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """N(s, a, s′), and the total of its rewards, in row a·S + s. The last column is for endings."""
    (states, actions), end, size = records.labels(), shape[0], shape[0] * shape[1]
    pairs, following = actions * end + states, np.where(records.last, end, np.roll(states, -1))
    cut, went_on = records.last & records.spread(records.truncated), ~records.last

    def tally(rows: Ints, weights: Floats | Bools) -> sparse.csr_array:
        return sparse.csr_array((1.0 * weights, (rows, following)), shape=(size, end + 1))

    # A cut step is shared among the states that it may have led to.
    cuts, cut_paid = (np.bincount(pairs, cut * each, size) for each in (1, records.rewards))
    leads = tally(pairs, went_on)
    unknown = np.flatnonzero((cuts > 0) & (leads.sum(axis=1) == 0))
    if untried == "as logged":
        leads = leads + _one_in_each(unknown, unknown % end, (size, size)) @ tally(states, went_on)
    else:
        leads = leads + _one_in_each(unknown, end, leads.shape)
        cut_paid[unknown] += cuts[unknown] * records.gamma * untried
    checks.require(
        ((totals := leads.sum(axis=1)) > 0) | (cuts == 0),
        lambda i: (
            f"state {i % end} was met only where an episode was cut off or ended, so nothing "
            "shows where it leads. Pass a number as untried."
        ),
    )
    shares = sparse.diags_array(1 / np.maximum(totals, 1)) @ leads
    n = tally(pairs, ~cut) + sparse.diags_array(cuts) @ shares
    return n, tally(pairs, ~cut * records.rewards) + sparse.diags_array(cut_paid) @ shares


def _model(records: Records, n: sparse.csr_array, paid: sparse.csr_array, untried: float) -> MDP:
    """A pair that has no count ends the episode, with the reward `untried`."""
    endings = _one_in_each(np.flatnonzero(n.sum(axis=1) == 0), end := n.shape[1] - 1, n.shape)
    seen, paid = (n + endings).sorted_indices().tocoo(), paid + untried * endings
    action, state = np.divmod(seen.row, end)
    return MDP(
        state=state,
        action=action,
        probability=seen.data / seen.sum(axis=1)[seen.row],  # N(s, a, s′) / N(s, a)
        next_state=seen.col % end,
        reward=paid[seen.row, seen.col] / seen.data,
        terminated=seen.col == end,
        start=np.bincount(records.labels()[0][records.starts], minlength=end) / len(records),
        gamma=records.gamma,
    )


def _one_in_each(rows: Ints, columns: Ints | int, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, 0 * rows + columns)), shape=shape)


def _require_no_hidden_clock(steps: Records) -> None:
    """The longest episodes may end together only where their states often end one."""
    states, longest = steps.labels()[0], steps.horizon or int(steps.lengths.max())
    ends = steps.last & ~steps.spread(steps.truncated)
    final = states[steps.time == longest - 1]
    chances = np.bincount(states, ends)[final] / np.bincount(states)[final]
    if final.size and ends[steps.time == longest - 1].all() and chances.min() < 1:
        earlier = np.isin(final, states[steps.time < longest - 1]).any()
        if (steps.horizon and earlier) or np.log(chances).sum() < _BEYOND_CHANCE:
            raise ValueError(
                f"episodes end after {longest} steps, but state {final[chances.argmin()]} does not "
                "say how many have passed, so a model would take that for chance. Put the step "
                "into the state. To ask about episodes with no limit, mark these as truncated."
            )
