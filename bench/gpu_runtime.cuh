#pragma once

// The plain kernels are written as a CUDA programmer would. These are HIP's names for what they use.

#include <yoke/core/function.hpp>

#ifdef __HIP__
#define cudaError_t hipError_t
#define cudaGetErrorString hipGetErrorString
#define cudaGetLastError hipGetLastError
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDefault hipMemcpyDefault
#define cudaStream_t hipStream_t
#define cudaSuccess hipSuccess
#define __shfl_down_sync(lanes, value, distance) __shfl_down(value, distance, 32)
#endif
