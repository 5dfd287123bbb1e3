"""A kernel's argument as one array of words."""

import numpy as np
import pytest

from fastcog_kernels.core.records import run_dtype
from fastcog_kernels.cuda.packing import PackedArgs


def test_packed_arguments_write_back_to_the_arrays_and_records_they_were_made_from():
    def argument():
        return 1.5, (np.zeros(1, run_dtype(2))[0], None, np.zeros((0, 3))), np.zeros(3, "u1"), True

    ours, theirs = argument(), argument()
    theirs[1][0].world.s3, theirs[1][0].state, theirs[2][:] = 2**64 - 1, (1, 2), (7, 8, 9)
    PackedArgs(ours).unpack(PackedArgs(theirs).packed())
    assert ours[1][0] == theirs[1][0]
    assert ours[2].tolist() == [7, 8, 9]
    with pytest.raises(TypeError, match="contiguous"):
        PackedArgs(np.zeros(4)[::2])
