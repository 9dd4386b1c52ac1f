"""Tables of embeddings under each optimiser."""

from unittest import mock

import numpy as np
import pytest

import tfmini as tf
from tests.tiers import NATIVE
from tfmini.runtime.compiler import rows

rng = np.random.default_rng(0)
START, IDS = rng.normal(size=(10_000, 8)), rng.integers(6, size=(5, 4)) * 999


def descent(optimizer):
    table, ids = tf.var(START), tf.placeholder(tf.int64, [4])
    return table, ids, optimizer.minimize(tf.reduce_sum(tf.sin(tf.gather(table, ids))))


def after_the_steps(optimizer, tier):
    (table, ids, step), session = descent(optimizer), tf.Session(tier=tier)
    for batch in IDS:
        session.run(step, {ids: batch})
    assert session.last_tier == tier
    return session.run(table)


@pytest.mark.parametrize("tier", ["numpy", NATIVE])
@pytest.mark.parametrize(
    ("optimizer", "by_rows"),
    [(tf.Adagrad(0.1), 2), (tf.LazyAdam(0.1), 3), (tf.Adam(0.1), 0), (tf.SGD(0.1, weight_decay=1), 0)],
)
def test_only_updates_that_leave_other_rows_alone_go_by_rows(optimizer, by_rows, tier):
    with mock.patch.object(rows, "_new_rows", wraps=rows._new_rows) as rewrite:
        table = after_the_steps(optimizer, tier)
    np.testing.assert_allclose(table, after_the_steps(optimizer, "interpreter"), atol=1e-12)
    assert rewrite.call_count == by_rows


def test_adam_goes_on_moving_a_row_and_lazy_adam_does_not():
    for optimizer, moves in ((tf.Adam(0.1), True), (tf.LazyAdam(0.1), False)):
        (table, ids, step), session = descent(optimizer), tf.Session(tier="numpy")
        session.run(step, {ids: [0, 0, 0, 0]})
        before = session.run(table)[0]
        session.run(step, {ids: [1, 1, 1, 1]})
        assert (session.run(table)[0] != before).all() == moves


@pytest.mark.peers
@pytest.mark.parametrize("name", ["Adam", "SparseAdam", "Adagrad"])
def test_tables_agree_with_pytorch(name):
    import torch

    # The two put epsilon on different sides of the bias correction, so it must not count here.
    ours = {"Adam": tf.Adam(0.1, epsilon=1e-16), "SparseAdam": tf.LazyAdam(0.1, epsilon=1e-16)}.get(
        name, tf.Adagrad(0.1)
    )
    table = torch.nn.Embedding.from_pretrained(torch.tensor(START), freeze=False, sparse=name == "SparseAdam")
    settings = {"initial_accumulator_value": 0.1} if name == "Adagrad" else {"eps": 1e-16}
    theirs = getattr(torch.optim, name)(table.parameters(), 0.1, **settings)
    for batch in IDS:
        theirs.zero_grad()
        table(torch.tensor(batch)).sin().sum().backward()
        theirs.step()
    np.testing.assert_allclose(after_the_steps(ours, "numpy"), table.weight.detach(), atol=1e-8)
