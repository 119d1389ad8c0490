// Gamma variates by Marsaglia-Tsang rejection, from Marsaglia-Bray normals and a xorshift generator.
// Nested rejection: trip counts differ between threads, and the output index advances only on acceptance.

// Uniform in (0, 1), never either end.
__device__ float uniform(unsigned int *state)
{
    unsigned int x = *state;
    x ^= x << 13;
    x ^= x >> 17;
    x ^= x << 5;
    *state = x;
    return ((x >> 9) + 0.5f) * (1.0f / 8388608.0f);
}

__device__ float normal(unsigned int *state)
{
    float u, v, s;
    do {
        u = 2.0f * uniform(state) - 1.0f;
        v = 2.0f * uniform(state) - 1.0f;
        s = u * u + v * v;
    } while (s >= 1.0f);
    return u * sqrtf(-2.0f * logf(s) / s);
}

__global__ void gamma_rng(unsigned int *states, float *samples, int per_thread, float shape, float scale)
{
    int gid = blockIdx.x * blockDim.x + threadIdx.x;
    int threads = gridDim.x * blockDim.x;
    unsigned int state = states[gid];

    // The method needs a shape of at least 1: sample a smaller one at shape + 1, then correct.
    bool boosted = shape < 1.0f;
    float d = (boosted ? shape + 1.0f : shape) - 1.0f / 3.0f;
    float c = 1.0f / sqrtf(9.0f * d);

    int accepted = 0;
    while (accepted < per_thread) {
        float x = normal(&state);
        float v = 1.0f + c * x;
        if (v <= 0.0f)
            continue;
        v = v * v * v;

        float u = uniform(&state);
        float x2 = x * x;
        if (u < 1.0f - 0.0331f * x2 * x2 || logf(u) < 0.5f * x2 + d * (1.0f - v + logf(v))) {
            float g = d * v;
            if (boosted)
                g *= powf(uniform(&state), 1.0f / shape);
            samples[accepted * threads + gid] = scale * g;
            accepted++;
        }
    }
    states[gid] = state;
}

void launch_gamma(unsigned int *states, float *samples)
{
    const int per_thread = 8;
    const float shape = 0.7194245f;
    const float scale = 1.39f;
    gamma_rng<<<16, 32>>>(states, samples, per_thread, shape, scale);
}
