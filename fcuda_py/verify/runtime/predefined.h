// What `#if` may ask while the user's file is preprocessed, with every system header left out.
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDA_ARCH__ 900
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define CUDA_VERSION 12040
#define CUDART_VERSION 12040

#define CHAR_BIT __CHAR_BIT__
#define INT_MAX __INT_MAX__
#define UINT_MAX (__INT_MAX__ * 2U + 1U)
#define LONG_MAX __LONG_MAX__

// These count as defined, and stay in the text for the real headers to expand.
#define NULL NULL
#define INFINITY INFINITY
#define NAN NAN
#define FLT_MAX FLT_MAX
#define FLT_MIN FLT_MIN
#define FLT_EPSILON FLT_EPSILON
#define DBL_MAX DBL_MAX
#define RAND_MAX RAND_MAX
#define M_E M_E
#define M_LN2 M_LN2
#define M_PI M_PI
#define M_PI_2 M_PI_2
#define M_SQRT2 M_SQRT2
#define M_SQRT1_2 M_SQRT1_2
