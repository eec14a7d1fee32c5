"""The search itself, on simulated commands whose results are partly chance."""

import random
from collections import Counter

import pytest

from cudnn_vendor_build._bisecting.histories import Releases
from cudnn_vendor_build._bisecting.measures import MeasureJudge
from cudnn_vendor_build._bisecting.request import Varied
from cudnn_vendor_build._bisecting.search import AlikeEndsError, NoBoundaryError, Search
from cudnn_vendor_build._bisecting.votes import Vote, VoteJudge

SEARCHES = 200


def search(count, judge):
    """Search candidates that are named by their place, and return the two places."""
    history = Releases([str(place) for place in range(count)], Varied.FRONTEND)
    boundary = Search(history.ends, history, judge).run()
    return int(boundary.before), int(boundary.after)


def verdicts(make_judge, count):
    """Count the seeded searches that name the right boundary, a wrong one, or none."""
    counts = Counter()
    for seed in range(SEARCHES):
        chance = random.Random(seed)
        first = chance.randrange(1, count)
        try:
            found = search(count, make_judge(chance, first))
        except NoBoundaryError:
            counts["none"] += 1
        else:
            counts["right" if found == (first - 1, first) else "wrong"] += 1
    return counts


def flaky(*, is_fix, false_failures=0.0, false_passes=0.0):
    def make_judge(chance, first):
        def vote_on(name):
            if (int(name) >= first) == is_fix:
                return Vote.FAILS if chance.random() < false_failures else Vote.PASSES
            return Vote.PASSES if chance.random() < false_passes else Vote.FAILS

        return VoteJudge(vote_on)

    return make_judge


@pytest.mark.parametrize("count", [2, 16, 200])
@pytest.mark.parametrize("is_fix", [False, True])
def test_one_failure_in_ten_by_chance_seldom_misleads_it(count, is_fix):
    counts = verdicts(flaky(is_fix=is_fix, false_failures=0.1), count)
    assert counts["wrong"] <= 0.05 * SEARCHES
    assert counts["right"] >= 0.8 * SEARCHES


def test_a_bug_that_hides_in_one_run_of_five_seldom_misleads_it():
    counts = verdicts(flaky(is_fix=False, false_passes=0.2), 16)
    assert counts["wrong"] <= 0.05 * SEARCHES
    assert counts["right"] >= 0.6 * SEARCHES


def test_a_command_that_is_only_flaky_seldom_gets_a_boundary():
    def make_judge(chance, first):
        return VoteJudge(lambda name: chance.choice([Vote.PASSES, Vote.FAILS]))

    assert verdicts(make_judge, 16)["none"] >= 0.9 * SEARCHES


@pytest.mark.parametrize("first", range(1, 16))
def test_steady_results_cost_four_more_runs_and_show_each_side_three_times(first):
    runs = Counter()

    def vote_on(name):
        runs[int(name)] += 1
        return Vote.FAILS if int(name) >= first else Vote.PASSES

    assert search(16, VoteJudge(vote_on)) == (first - 1, first)
    assert runs[first - 1] == runs[first] == 3
    assert runs.total() <= 2 + 4 + 4


def noisy(move, noise):
    def make_judge(chance, first):
        def measure(name):
            level = 100 + (move if int(name) >= first else 0)
            return chance.gauss(level, noise)

        return MeasureJudge(measure)

    return make_judge


@pytest.mark.parametrize("move", [20, -20])
def test_a_move_well_beyond_the_noise_is_found(move):
    counts = verdicts(noisy(move, noise=2), 16)
    assert counts["wrong"] == 0 and counts["right"] >= 0.95 * SEARCHES


@pytest.mark.parametrize("move", [0, 2, 6])
def test_a_move_within_the_noise_is_seldom_blamed_on_the_wrong_one(move):
    assert verdicts(noisy(move, noise=2), 16)["wrong"] <= 0.05 * SEARCHES


def test_a_slow_first_run_is_no_difference_between_the_ends():
    numbers = iter([900.0, *[100.0] * 99])
    with pytest.raises(AlikeEndsError):
        search(16, MeasureJudge(lambda name: next(numbers)))
