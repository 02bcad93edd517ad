from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from trocar import masks
from trocar.dataset import Mask
from trocar.errors import InputError

bitmaps = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12))


@given(bitmaps)
def test_a_mask_is_stored_without_loss(bitmap):
    mask = masks.encode(bitmap)
    assert masks.checked(mask) == mask
    assert (masks.decode(mask) == bitmap).all()


@given(st.text(max_size=12))
def test_any_text_is_a_whole_mask_or_is_refused(counts):
    with suppress(InputError):
        assert masks.decode(masks.checked(Mask(3, 2, counts))).shape == (2, 3)


def test_runs_of_no_length_change_nothing():
    assert masks.from_runs([1, 2, 0, 1, 2], (3, 2)) == masks.from_runs([1, 3, 2], (3, 2))
    with pytest.raises(InputError, match="3x2"):
        masks.from_runs([1, 3, 3], (3, 2))


def test_a_hole_is_a_ring_of_its_own():
    ring = np.pad(np.zeros((1, 1), bool), 1, constant_values=True)
    outer, inner = sorted(map(set, masks.to_polygons(masks.encode(ring))), key=min)
    assert outer == {(0, 0), (3, 0), (3, 3), (0, 3)}
    assert inner == {(1, 1), (2, 1), (2, 2), (1, 2)}
