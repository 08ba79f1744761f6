#pragma once

// What is compiling this file, and for which processor.
//
//   YOKE_GPU_COMPILER  a CUDA or HIP compiler, in any of its passes
//   YOKE_GPU_CODE      its pass for a GPU
//   YOKE_AMD           the HIP compiler for AMD's GPUs, in any pass
//   YOKE_HIP           for the hip back end, whose kernels avoid NVIDIA-only features even on NVIDIA's GPUs
//   YOKE_PTX           800 for sm_80 and so on, if the cuda back end may use its instructions; otherwise 0

#ifdef __HIP__
#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>  // nvcc includes its own unasked
// HIP declares a `memcpy` for device code, but `std` lacks that overload if the standard header was included first.
namespace std {
using ::memcpy;
}
#endif
#define YOKE_AMD
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define YOKE_GPU_COMPILER
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define YOKE_GPU_CODE
#endif

#if defined(__HIP__) || defined(__HIP_PLATFORM_NVIDIA__)
#define YOKE_HIP
#endif

#if defined(__CUDA_ARCH__) && !defined(YOKE_HIP)
#define YOKE_PTX __CUDA_ARCH__
#else
#define YOKE_PTX 0  // NOLINT(modernize-macro-to-enum)
#endif

/// Lets a kernel take the address of a constant parameter without copying it. For AMD's GPUs, see `uncopied`.
#ifdef __CUDACC__
#define YOKE_GRID_CONSTANT __grid_constant__
#else
#define YOKE_GRID_CONSTANT
#endif

/// Inlines the calls of the statement that follows. AMD's compiler may otherwise leave a large lambda out of line, and
/// must then keep all that it captures in each thread's private memory.
#ifdef YOKE_AMD
#define YOKE_INLINE_CALLS [[clang::always_inline]]
#else
#define YOKE_INLINE_CALLS
#endif
