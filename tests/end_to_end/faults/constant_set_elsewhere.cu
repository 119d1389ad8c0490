__constant__ float gain = 1.0f;
extern "C" __global__ void amplify(float *x) { x[threadIdx.x] *= gain; }
