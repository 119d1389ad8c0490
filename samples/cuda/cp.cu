// Coulombic potential: adds the field of atoms in constant memory to one plane of a lattice.
// Compute-bound: each thread runs a long floating-point accumulation over the same atoms.
#define MAX_ATOMS 256

struct Atom {
    float x, y, z, charge;
};

__constant__ struct Atom atoms[MAX_ATOMS];

__global__ void cp(float *potential, int width, int num_atoms, float spacing, float z)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    float x = spacing * col;
    float y = spacing * row;

    float sum = 0.0f;
    for (int i = 0; i < num_atoms; i++) {
        float dx = x - atoms[i].x;
        float dy = y - atoms[i].y;
        float dz = z - atoms[i].z;
        sum += atoms[i].charge * rsqrtf(dx * dx + dy * dy + dz * dz);
    }
    potential[row * width + col] += sum;
}

void launch_cp(float *potential)
{
    const int width = 80;
    const int num_atoms = 200;
    const float spacing = 0.25f;
    const float z = 0.125f;
    cp<<<dim3(5, 6), dim3(16, 8)>>>(potential, width, num_atoms, spacing, z);
}
