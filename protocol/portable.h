// What lets one function body compile for the host, CUDA and WebAssembly.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// With a sanitizer's checks in every inlined and unrolled copy, the loops take minutes to compile.
#ifdef __CUDACC__
#define VW_INLINE static __host__ __device__ __forceinline__
#elif defined(__SANITIZE_ADDRESS__)
#define VW_INLINE static inline
#else
#define VW_INLINE static inline __attribute__((always_inline))
#endif

#if defined(__CUDA_ARCH__) || (defined(__clang__) && !defined(__CUDACC__))
#define VW_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__SANITIZE_ADDRESS__)
#define VW_UNROLL
#else
#define VW_UNROLL _Pragma("GCC unroll 64")
#endif

// Compiles a host function for several vector widths, and picks one at start-up.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VW_VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VW_VECTORIZED
#endif

#define VW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define VW_CLAMP(value, low, high) VW_MIN(VW_MAX(value, low), high)
#define VW_CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define VW_ROUND_UP(a, b) (VW_CEIL_DIV(a, b) * (b))
#define VW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
