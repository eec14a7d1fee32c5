"""Comparing ranges of versions, against trying every release."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from cudnn_vendor_build._system import versions

# These reach one step past every version that a clause below can name.
RELEASES = [f"{a}.{b}.{c}" for a, b, c in product((1, 2, 3), range(5), range(5))]
CLAUSE = (
    r"(<|<=|>|>=|==|!=|~=)[12]\.[0-3](\.[0-3])?(rc1|\.post1)?"
    r"|(==|!=)[12](\.[0-3])?\.\*"
)
RANGES = st.lists(st.from_regex(CLAUSE, fullmatch=True), max_size=3).map(",".join)


def admitted(specifier):
    return set(SpecifierSet(specifier).filter(RELEASES))


@given(RANGES, RANGES)
def test_a_release_beyond_a_limit_is_found_whenever_there_is_one(specifier, limit):
    expected = admitted(specifier) - admitted(limit) or {None}
    assert versions.first_beyond(specifier, limit) in expected


@pytest.mark.parametrize(
    ("specifier", "limit", "example"),
    [
        (">=1.22", "==1.23.0", "1.22.0"),
        ("", "==1.23.0", "1.0.0"),
        (">1.23.4,<1.24", "==1.23.0", "1.23.5"),
        (">=1.100,<2", "<1.100", "1.100.0"),
        ("===anything", "<0", None),
    ],
)
def test_the_example_is_the_oldest_release_beyond_the_limit(specifier, limit, example):
    assert versions.first_beyond(specifier, limit) == example


def test_the_widest_range_is_the_one_that_holds_the_others():
    assert versions.widest([">=1.20", ">=1.10", "==1.23.0"]) == ">=1.10"
