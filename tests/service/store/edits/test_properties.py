"""Seeded runs of edits on a running line. WIRESIGHT_EDIT_SEEDS=100 tries more."""

import os
import random

import pytest

from service.store import rolls
from service.store.edits import EditRefused, EditUntimely
from service.store.references import references
from service.store.tables import stretches
from tests.service.store.edits.mill import hole, missing_warp

SEEDS = range(int(os.environ.get("WIRESIGHT_EDIT_SEEDS", "1")))
TURNS = 14


def flaws(dice):
    running = [
        missing_warp(at := dice.randrange(2500), at + dice.randrange(200, 2500), lane) for lane in (80, 120)
    ]
    return [*running, *(hole(at_mm + dice.randrange(150)) for at_mm in range(0, 5000, 300))]


def weave(dice, *mills, back_mm=300):
    kind, far_mm, guess_mm = dice.random(), dice.randrange(50, 500), dice.randrange(400)
    for mill in mills:
        if kind < 0.1:
            mill.lose(far_mm, guess_mm)
        elif kind < 0.3:
            mill.run(mill.at_mm - min(far_mm, back_mm))
        mill.run(mill.at_mm + far_mm, dark=kind > 0.8)


def split_or_join(dice, mill, clear_mm):
    standing = mill.rolls()
    if len(standing) > 1 and dice.random() < 0.4:
        at = dice.randrange(len(standing) - 1)
        mill.join(standing[at]["id"], standing[at + 1]["id"])
        return
    roll = dice.choice([*standing, standing[-1]])
    with mill.store.database.read() as connection:
        start_mm, end_mm = rolls.extent(connection, roll["id"])
    if not roll["closed"] and clear_mm:
        end_mm = min(end_mm, roll["position_mm"] - clear_mm)
    if end_mm - start_mm > 10:
        near_mm = max(start_mm, end_mm - dice.choice([100, 10_000]))
        mill.split(roll["id"], round(dice.uniform(near_mm + 2, end_mm - 2), 3))


@pytest.mark.parametrize("crashes", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_splits_that_are_joined_again_leave_the_books_of_a_roll_never_edited(mill, seed, crashes):
    dice = random.Random(seed)
    same = flaws(dice)
    edited, plain = mill(*same), mill(*same)
    for _ in range(TURNS):
        # After a restart, tracking knows the open roll alone, so it must not run back over a cut.
        weave(dice, edited, plain, back_mm=0 if crashes else 300)
        split_or_join(dice, edited, clear_mm=120 * crashes)  # while the last entry waits
        crash = crashes and dice.random() < 0.2
        for one in (edited, plain):
            one.commit()
            if crash:
                one.crash().commit()
        edited.check()
    for later in edited.rolls()[1:]:
        edited.join(1, later["id"])
    for one in (edited, plain):
        one.run(one.at_mm + 200).commit().check()
    assert edited.coverage(1) == plain.coverage(1)
    assert [found[:2] for found in edited.found(1)] == [found[:2] for found in plain.found(1)]
    assert all(mine[2] >= true[2] for mine, true in zip(edited.found(1), plain.found(1), strict=True))
    assert edited.rolls()[0]["position_mm"] == plain.rolls()[0]["position_mm"]


@pytest.mark.both_databases
@pytest.mark.parametrize("seed", SEEDS)
def test_split_then_join_gives_the_same_rows(mill, seed):
    dice = random.Random(seed)
    one = mill(*flaws(dice))
    for _ in range(8):
        weave(dice, one)
    before = one.run(one.at_mm + 400).commit().rows(stretches, 1), one.found(1), one.rows(references, 1)
    for _ in range(4):
        one.join(1, one.split(1, round(dice.uniform(2, one.rolls()[0]["position_mm"]), 3)))
        assert (one.check().rows(stretches, 1), one.found(1), one.rows(references, 1)) == before


@pytest.mark.parametrize("seed", SEEDS)
def test_any_edits_keep_the_totals_and_never_add_inspected_length(mill, seed):
    dice = random.Random(seed)
    one = mill(*flaws(dice)).run(300).commit()
    for _ in range(2 * TURNS):
        weave(dice, one)
        before_mm, roll = sum(roll["inspected_mm"] for roll in one.rolls()), dice.choice(one.rolls()[-2:])
        counted_mm = roll["length_mm" if roll["closed"] else "position_mm"]
        try:
            if dice.random() < 0.5:
                split_or_join(dice, one, clear_mm=0)
            else:
                true_mm = counted_mm + dice.choice([-0.015 * counted_mm, dice.uniform(-200, 700)])
                one.anchor(roll["id"], true_mm, amend=dice.random() < 0.3)
        except (EditRefused, EditUntimely):
            assert roll in one.rolls()
        assert sum(roll["inspected_mm"] for roll in one.rolls()) <= before_mm + 0.01
        one.commit().check()
        if dice.random() < 0.1:
            one.crash() if dice.random() < 0.6 else one.change_roll().run(one.at_mm + 80).commit()
