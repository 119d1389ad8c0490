// Gamma variates by Marsaglia-Tsang rejection, from Marsaglia-Bray normals and a 17-word twister per thread.
// Nested rejection, with a private state array whose index advances at a data-dependent rate.
#define MT_WORDS 17
#define MT_MIDDLE 8
#define MT_MATRIX 0xe4bd75f5u
#define MT_UPPER 0xff800000u
#define MT_LOWER 0x007fffffu

struct Twister {
    unsigned int word[MT_WORDS];
    int index;
};

__device__ void seed_twister(struct Twister *mt, unsigned int seed)
{
    for (int i = 0; i < MT_WORDS; i++) {
        mt->word[i] = seed;
        seed = 1812433253u * (seed ^ (seed >> 30)) + i + 1;
    }
    mt->index = 0;
}

// Twists and tempers one word. Uniform in (0, 1), never either end.
__device__ float uniform(struct Twister *mt)
{
    int i = mt->index;
    int next = i + 1 < MT_WORDS ? i + 1 : 0;
    int middle = i + MT_MIDDLE < MT_WORDS ? i + MT_MIDDLE : i + MT_MIDDLE - MT_WORDS;

    unsigned int y = (mt->word[i] & MT_UPPER) | (mt->word[next] & MT_LOWER);
    y = mt->word[middle] ^ (y >> 1) ^ ((y & 1u) ? MT_MATRIX : 0u);
    mt->word[i] = y;
    mt->index = next;

    y ^= y >> 12;
    y ^= (y << 7) & 0x655e5280u;
    y ^= (y << 15) & 0xffd58000u;
    y ^= y >> 18;
    return ((y >> 9) + 0.5f) * (1.0f / 8388608.0f);
}

__device__ float normal(struct Twister *mt)
{
    float u, v, s;
    do {
        u = 2.0f * uniform(mt) - 1.0f;
        v = 2.0f * uniform(mt) - 1.0f;
        s = u * u + v * v;
    } while (s >= 1.0f);
    return u * sqrtf(-2.0f * logf(s) / s);
}

__global__ void gamma_mt(const unsigned int *seeds, float *samples, int per_thread, float shape, float scale)
{
    int gid = blockIdx.x * blockDim.x + threadIdx.x;
    int threads = gridDim.x * blockDim.x;

    struct Twister mt;
    seed_twister(&mt, seeds[gid]);

    // The method needs a shape of at least 1: sample a smaller one at shape + 1, then correct.
    bool boosted = shape < 1.0f;
    float d = (boosted ? shape + 1.0f : shape) - 1.0f / 3.0f;
    float c = 1.0f / sqrtf(9.0f * d);

    int accepted = 0;
    while (accepted < per_thread) {
        float x = normal(&mt);
        float v = 1.0f + c * x;
        if (v <= 0.0f)
            continue;
        v = v * v * v;

        float u = uniform(&mt);
        float x2 = x * x;
        if (u < 1.0f - 0.0331f * x2 * x2 || logf(u) < 0.5f * x2 + d * (1.0f - v + logf(v))) {
            float g = d * v;
            if (boosted)
                g *= powf(uniform(&mt), 1.0f / shape);
            samples[accepted * threads + gid] = scale * g;
            accepted++;
        }
    }
}

void launch_gamma_mt(const unsigned int *seeds, float *samples)
{
    const int per_thread = 8;
    const float shape = 0.7194245f;
    const float scale = 1.39f;
    gamma_mt<<<16, 32>>>(seeds, samples, per_thread, shape, scale);
}
