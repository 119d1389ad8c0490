// What `#if` may ask once a header has been included. The stand-in for <cuda_fp16.h> includes this
// file with FCUDA_cuda_fp16_h defined, and so on.

#if defined FCUDA_float_h || defined FCUDA_cfloat
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define FLT_MANT_DIG __FLT_MANT_DIG__
#define FLT_DIG __FLT_DIG__
#define FLT_MIN_EXP __FLT_MIN_EXP__
#define FLT_MAX_EXP __FLT_MAX_EXP__
#define DBL_MAX __DBL_MAX__
#define DBL_MIN __DBL_MIN__
#define DBL_EPSILON __DBL_EPSILON__
#define DBL_MANT_DIG __DBL_MANT_DIG__
#define DBL_DIG __DBL_DIG__
#define DBL_MIN_EXP __DBL_MIN_EXP__
#define DBL_MAX_EXP __DBL_MAX_EXP__
#define FLT_RADIX 2
#endif

#if defined FCUDA_stdint_h || defined FCUDA_cstdint || defined FCUDA_inttypes_h || defined FCUDA_cinttypes
#define INT8_MAX __INT8_MAX__
#define INT8_MIN (-INT8_MAX - 1)
#define UINT8_MAX __UINT8_MAX__
#define INT16_MAX __INT16_MAX__
#define INT16_MIN (-INT16_MAX - 1)
#define UINT16_MAX __UINT16_MAX__
#define INT32_MAX __INT32_MAX__
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX __UINT32_MAX__
#define INT64_MAX __INT64_MAX__
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX __UINT64_MAX__
#define INTPTR_MAX __INTPTR_MAX__
#define INTPTR_MIN (-INTPTR_MAX - 1)
#define UINTPTR_MAX __UINTPTR_MAX__
#define PTRDIFF_MAX __PTRDIFF_MAX__
#define SIZE_MAX __SIZE_MAX__
#define INT32_C __INT32_C
#define UINT32_C __UINT32_C
#define INT64_C __INT64_C
#define UINT64_C __UINT64_C
#endif

#if defined FCUDA_assert_h || defined FCUDA_cassert
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert assert
#endif
#endif

#if defined FCUDA_cuda_fp16_h || defined FCUDA_cuda_bf16_h || defined FCUDA_cuda_fp8_h
#define __CUDA_FP16_H__ 1
#define __CUDA_FP16_TYPES_EXIST__ 1
#endif

#if defined FCUDA_cuda_bf16_h || defined FCUDA_cuda_fp8_h
#define __CUDA_BF16_H__ 1
#define __CUDA_BF16_TYPES_EXIST__ 1
#endif

#if defined FCUDA_cuda_fp8_h
#define __CUDA_FP8_H__ 1
#define __CUDA_FP8_TYPES_EXIST__ 1
#endif

#if defined FCUDA_math_constants_h
#define __MATH_CONSTANTS_H__ 1
#define CUDART_PI CUDART_PI
#define CUDART_PI_F CUDART_PI_F
#define CUDART_INF CUDART_INF
#define CUDART_INF_F CUDART_INF_F
#define CUDART_NAN CUDART_NAN
#define CUDART_NAN_F CUDART_NAN_F
#endif

#if defined FCUDA_cuda_h
#define __cuda_cuda_h__ 1
#endif

#if defined FCUDA_cuComplex_h
#define CU_COMPLEX_H_ 1
#endif

#if defined FCUDA_cublas_v2_h
#define CUBLAS_API_H_ 1
#define CUBLAS_V2_H_ 1
#endif

#if defined FCUDA_cufft_h
#define _CUFFT_H_ 1
#endif

#if defined FCUDA_curand_h
#define CURAND_H_ 1
#endif

#if defined FCUDA_cooperative_groups_h
#define _COOPERATIVE_GROUPS_H_ 1
#endif
