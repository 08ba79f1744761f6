#pragma once

// Linking to yoke's CMake target cancels fast-math flags. They can still get here if they come last on the command
// line: as a source file's own options, or in a build without CMake.
#if __FINITE_MATH_ONLY__ || (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error "yoke: -ffast-math, -Ofast and their parts hide NaN and change results; compile this file without them"
#endif

#include <yoke/core/detail/compiler.hpp>

/// Marks a function that runs on every back end, such as a functor's call operator.
#ifdef YOKE_GPU_COMPILER
#define YOKE_FUNCTION __host__ __device__ __forceinline__
#else
#define YOKE_FUNCTION inline __attribute__((always_inline))
#endif

/// Like YOKE_FUNCTION, but never inlined: for a function that is large and rarely called.
#ifdef YOKE_GPU_COMPILER
#define YOKE_OUT_OF_LINE __host__ __device__ inline __attribute__((noinline))
#else
#define YOKE_OUT_OF_LINE inline __attribute__((noinline))
#endif

/// The inline namespace of the templates that instantiate kernels. A GPU compiler instantiates more kernels from them
/// than a host compiler does, so the linker must not merge the versions from files that different compilers built.
#ifdef YOKE_GPU_COMPILER
#define YOKE_COMPILER_NAMESPACE built_for_gpus
#elif defined(SYCL_LANGUAGE_VERSION)
#define YOKE_COMPILER_NAMESPACE built_with_sycl
#else
#define YOKE_COMPILER_NAMESPACE built_for_host
#endif

/// Put this before a functor's loop over neighbours, of up to 1024 iterations. Unrolling makes the offsets constants,
/// which they must be for the neighbours to come from registers.
#ifdef YOKE_GPU_CODE
#define YOKE_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define YOKE_UNROLL _Pragma("nv_diag_suppress 1675") _Pragma("GCC unroll 1024")
#else
#define YOKE_UNROLL _Pragma("GCC unroll 1024")
#endif
