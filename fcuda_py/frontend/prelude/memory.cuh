// Loads and stores with a hint for the GPU's caches, which a design does not have.
#pragma once

#define LOAD(name) template <class T> __device__ T name(const T *address) { return *address; }
#define STORE(name) \
    template <class T, class V> __device__ void name(T *address, V value) { *address = value; }

LOAD(__ldg) LOAD(__ldca) LOAD(__ldcg) LOAD(__ldcs) LOAD(__ldlu) LOAD(__ldcv)
STORE(__stwb) STORE(__stcg) STORE(__stcs) STORE(__stwt)
