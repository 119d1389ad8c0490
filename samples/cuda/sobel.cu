// Sobel edge strength, |gx| + |gy| saturated to 8 bits, of a greyscale image; the border is black.
// Eight overlapping one-byte reads per pixel, and none of them is made at the border.
__global__ void sobel(const unsigned char *image, unsigned char *edges, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;

    int strength = 0;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
        int nw = image[(y - 1) * width + x - 1];
        int n = image[(y - 1) * width + x];
        int ne = image[(y - 1) * width + x + 1];
        int w = image[y * width + x - 1];
        int e = image[y * width + x + 1];
        int sw = image[(y + 1) * width + x - 1];
        int s = image[(y + 1) * width + x];
        int se = image[(y + 1) * width + x + 1];

        int gx = (ne + 2 * e + se) - (nw + 2 * w + sw);
        int gy = (sw + 2 * s + se) - (nw + 2 * n + ne);
        strength = min(abs(gx) + abs(gy), 255);
    }
    edges[y * width + x] = (unsigned char)strength;
}

void launch_sobel(const unsigned char *image, unsigned char *edges)
{
    const int width = 250;
    const int height = 180;
    sobel<<<dim3(8, 23), dim3(32, 8)>>>(image, edges, width, height);
}
