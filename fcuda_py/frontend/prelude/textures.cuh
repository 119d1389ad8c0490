// A texture that is bound to linear memory is a buffer.
#pragma once

enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };

typedef const void *cudaTextureObject_t, *CUtexObject;

template <class T, int Dimensions = 1, cudaTextureReadMode Mode = cudaReadModeElementType>
struct texture {
    const T *__texels;
};

template <class T> __device__ T tex1Dfetch(cudaTextureObject_t texels, int index)
{
    __fcuda_assume("each texture holds elements of the type that is fetched, and no fetch is outside it");
    return ((const T *)texels)[index];
}

template <class T> __device__ void tex1Dfetch(T *result, cudaTextureObject_t texels, int index)
{ *result = tex1Dfetch<T>(texels, index); }

template <class T, int Dimensions, cudaTextureReadMode Mode>
__device__ T tex1Dfetch(const texture<T, Dimensions, Mode> &reference, int index)
{
    if constexpr (Mode == cudaReadModeNormalizedFloat)
        __fcuda_refuse("texture", "a texture that is read as normalized floats is not translated; read the integers and scale them");
    __fcuda_assume("no fetch is outside its texture");
    return reference.__texels[index];
}
