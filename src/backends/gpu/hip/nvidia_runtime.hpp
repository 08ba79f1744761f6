#pragma once

// Includes HIP's runtime on NVIDIA's platform, where it is a header that forwards to CUDA. The headers of HIP 5 and 6
// expect nvcc, and use names that CUDA 13 has changed or dropped. The macros below map those to anything that compiles.
// yoke reads none of the dropped properties.

#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

#if CUDA_VERSION >= 13000
#define cudaMemAdvise(data, bytes, advice, gpu) cudaMemAdvise(data, bytes, advice, {cudaMemLocationTypeDevice, gpu})
#define cudaMemPrefetchAsync(data, bytes, gpu, stream) \
  cudaMemPrefetchAsync(data, bytes, {cudaMemLocationTypeDevice, gpu}, 0, stream)
#undef cuCtxCreate
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaGraphAddDependencies(...) cudaErrorNotSupported
#define cudaGraphExecUpdate(...) cudaErrorNotSupported
#define cudaGraphGetEdges(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependencies(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependentNodes(...) cudaErrorNotSupported
#define cudaGraphRemoveDependencies(...) cudaErrorNotSupported
#define cudaStreamGetCaptureInfo(...) cudaErrorNotSupported
#define cudaStreamUpdateCaptureDependencies(...) cudaErrorNotSupported
#define cuStreamGetCaptureInfo_v2(...) CUDA_ERROR_NOT_SUPPORTED
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrCooperativeLaunch
#define clockRate luidDeviceNodeMask
#define memoryClockRate sparseCudaArraySupported
#define computeMode maxSurface1D
#define cooperativeMultiDeviceLaunch maxSurfaceCubemap
#define kernelExecTimeoutEnabled maxTextureCubemap
#endif

#define __CUDACC__  // NOLINT(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>
#undef __CUDACC__
