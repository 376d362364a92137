import pytest

from padopt.affine import AffineMap, IntegerSet, constant, dim, permutation, symbol

d0, d1, s0 = dim(0), dim(1), symbol(0)


def test_text():
    assert str(AffineMap(1, 1, (d0 + s0,))) == "(d0)[s0] -> (d0 + s0)"
    assert str(AffineMap(0, 0, ())) == "() -> ()"
    assert str(IntegerSet(1, 0, (d0, d0 - 2), (False, True))) == "(d0) : (d0 >= 0, d0 - 2 == 0)"


def test_set_membership():
    evens = IntegerSet(1, 1, (s0 - d0, d0 % 2), (False, True))
    assert [n for n in range(9) if evens.contains([n], [4])] == [0, 2, 4]


@pytest.mark.parametrize(
    ("results", "identity", "permutes", "projects"),
    [
        ((d0, d1), True, True, True),
        ((d1, d0), False, True, True),
        ((d1,), False, False, True),
        ((d0, d0), False, False, False),
        ((d0, constant(1)), False, False, False),
    ],
)
def test_classification(results, identity, permutes, projects):
    map_ = AffineMap(2, 0, results)
    found = map_.is_identity, map_.is_permutation, map_.is_projected_permutation
    assert found == (identity, permutes, projects)


def test_permutations():
    order = (2, 0, 1)
    map_ = AffineMap.permutation(order)
    assert permutation.apply(order, [5, 6, 7]) == list(map_.evaluate([5, 6, 7])) == [7, 5, 6]
    assert permutation.apply(permutation.invert(order), [7, 5, 6]) == [5, 6, 7]
    assert permutation.is_permutation(order) and not permutation.is_permutation((0, 2))
