// A texture that is bound to linear memory is a buffer. A fetch outside it gives zero.
#pragma once

enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };

typedef const void *cudaTextureObject_t, *CUtexObject;

template <class T, int Dimensions = 1, cudaTextureReadMode Mode = cudaReadModeElementType>
struct texture {
    const T *__texels;
};

template <class T> __device__ T __fcuda_fetch(const T *texels, int index)
{
    const int count = (int)__fcuda_min(__fcuda_buffer_bytes(texels) / sizeof(T), 2147483647ul);
    return index >= 0 && index < count ? texels[index] : T();
}

template <class T> __device__ T tex1Dfetch(cudaTextureObject_t texels, int index)
{
    __fcuda_assume("each texture holds elements of the type that is fetched");
    return __fcuda_fetch((const T *)texels, index);
}

template <class T> __device__ void tex1Dfetch(T *result, cudaTextureObject_t texels, int index)
{ *result = tex1Dfetch<T>(texels, index); }

template <class T, int Dimensions, cudaTextureReadMode Mode>
__device__ T tex1Dfetch(const texture<T, Dimensions, Mode> &reference, int index)
{
    if constexpr (Mode == cudaReadModeNormalizedFloat)
        __fcuda_refuse("texture", "a texture that is read as normalized floats is not translated; read the integers and scale them");
    return __fcuda_fetch(reference.__texels, index);
}
