"""Three-way merges of trees: the right result or a conflict, and never a guess."""

import pytest

from cudnn_vendor_build._patch_queue import merging
from cudnn_vendor_build._pin import trees
from projects import cache_at

TEXT = "".join(f"line {number}\n" for number in range(20))
TWICE = "fwd\n{0}tile = 64\n{0}bwd\n{0}tile = 64\n{0}".format("a\nb\nc\n")


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ({"a": TEXT}, {"a": "x\n" + TEXT}, {"b": TEXT + "y\n"}, {"b": f"x\n{TEXT}y\n"}),
        ({"a": TEXT}, {"b": TEXT}, {"a": TEXT + "y\n"}, {"b": TEXT + "y\n"}),
        ({"a": TEXT}, {"b": TEXT}, {"b": TEXT + "y\n"}, {"b": TEXT + "y\n"}),
        ({"a": TEXT, "z": ""}, {"z": ""}, {"z": "1"}, {"z": "1"}),
        ({"a": TEXT}, {"b": TEXT}, {"z": "other"}, None),
        ({"a": TEXT}, {"b": TEXT}, {"a": TEXT, "b": "theirs\n"}, None),
        ({"a": TEXT}, {"b": TEXT}, {"c": TEXT}, None),
        ({"a": TEXT, "z": ""}, {"z": ""}, {"a": TEXT + "y\n", "z": ""}, None),
        ({"gemm/i.py": ""}, {"gemm/i.py": "import k\n"}, {"attention/i.py": ""}, None),
        (
            {"k": TWICE},
            {"k": TWICE.replace("64", "128", 1)},
            {"k": TWICE.replace("64", "256", 1)},
            None,
        ),
    ],
)
def test_renames_deletions_and_conflicts(tmp_path, base, ours, theirs, expected):
    sides = (
        trees.of_files({n: text.encode() for n, text in side.items()})
        for side in (base, ours, theirs)
    )
    tree, conflicts = merging.merge(cache_at(tmp_path), *sides)
    if expected is None:
        assert conflicts and all(merging.has_markers(tree[name]) for name in conflicts)
    else:
        assert ({name: data.decode() for name, data in tree.items()}, conflicts) == (
            expected,
            [],
        )


def test_a_conflict_is_not_resolved_while_its_last_marker_stands():
    assert merging.has_markers(b"x\n>>>>>>> patch\n") and not merging.has_markers(
        b"x\n=======\n"
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "taken"),
    [
        ("a FIX c d e f g", "a FIX other d e f g", True),
        ("a FIX d e f g", "a FIX e f g", True),
        ("a FIX c d e f g", "a another c d e f g", False),
        (
            "a FIX c d e f g",
            "a b FIX c d e f g",
            False,
        ),  # what we removed is still there
        ("a c d e f g", "a changed c d e f g", False),  # a removal alone proves nothing
        ("a FIX a c d e f g", "a FIX other d e f g", False),
        ("a FIX c d e f g a", "a FIX other d e f g", False),
        ("a FIX c d e f g", "a preFIX other d e f g", False),
    ],
)
def test_a_patch_that_upstream_took_beside_other_changes_is_recognised(
    tmp_path, ours, theirs, taken
):
    texts = ("a b c d e f g", ours, theirs)
    sides = [
        trees.of_files({"python/x": f"{it} ".replace(" ", "\n").encode()})
        for it in texts
    ]
    assert merging.has_changes_already(cache_at(tmp_path), *sides) is taken
