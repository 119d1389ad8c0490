// Brightens an image with a run-time pitch. Blocks hang over the right and the lower edge.
__global__ void brighten(unsigned char *image, int width, int height, int pitch, int amount)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        image[y * pitch + x] = min(image[y * pitch + x] + amount, 255);
}

void launch_brighten(unsigned char *image)
{
    const int width = 100;
    const int height = 30;
    const int pitch = 112;
    const int amount = 40;
    brighten<<<dim3(2, 8), dim3(64, 4)>>>(image, width, height, pitch, amount);
}
