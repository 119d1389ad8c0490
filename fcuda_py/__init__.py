"""fcuda: CUDA kernels to Vitis HLS C++."""
