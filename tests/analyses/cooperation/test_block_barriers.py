"""Where the whole block synchronises."""

from thread_code import thread_code

from fcuda_py.analyses.cooperation.block_barriers import is_block_barrier, split_at_block_barriers
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Store


def test_a_body_is_split_at_block_barriers_only():
    code = thread_code("y[0] = 0; __syncwarp(); y[1] = 1; if (n) __syncthreads(); y[2] = 2;")
    first, branch, last = split_at_block_barriers(code.body)
    assert [len(find(segment, Store)) for segment in (first, branch, last)] == [2, 0, 1]
    assert is_block_barrier(branch[0].then[0])


def test_a_vote_of_the_block_is_a_barrier():
    assert any(map(is_block_barrier, thread_code("y[i] = __syncthreads_or(x[i]);").body))
