__global__ void k(const float *x, float *y, unsigned now, unsigned due, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && (int)(now - due) >= 0) y[i] = x[i];
}
