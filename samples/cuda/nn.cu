// Nearest-neighbour search: the Euclidean distance from each record to a query point.
// Memory-bound, over an array of structs: each field is strided, but the records are contiguous.
struct Location {
    float lat, lng;
};

__global__ void nn(const struct Location *records, float *distances, int n, float lat, float lng)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i < n) {
        float dlat = records[i].lat - lat;
        float dlng = records[i].lng - lng;
        distances[i] = sqrtf(dlat * dlat + dlng * dlng);
    }
}

void launch_nn(const struct Location *records, float *distances)
{
    const int n = 20000;
    const float lat = 30.25f;
    const float lng = -71.5f;
    nn<<<79, 256>>>(records, distances, n, lat, lng);
}
