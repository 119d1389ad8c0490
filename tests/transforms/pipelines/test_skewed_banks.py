"""Banks that serve both the rows and the columns of an array."""

from support import kernel, tiled


def test_columns_are_read_through_skewed_banks():
    body = """int row = blockIdx.y * 16, column = blockIdx.x * 16, u = threadIdx.y;
    __shared__ int s[16][16];
    s[u][t] = x[(row + u) * n + column + t];
    __syncthreads();
    y[(column + u) * n + row + t] = s[t][u];"""
    result = tiled(kernel(body), block=(16, 16), merge=(2, 2, 1))
    assert "16 threads run side by side" in result.remarks("unroll")
    assert not result.remarks("pipeline", applied=False)
    result.matches({"n": 48}, {"n": 51}, grid=(3, 3))
