// How cudaMalloc3D describes an allocation.
#pragma once
#include "core.cuh"

struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };
struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
