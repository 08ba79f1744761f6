# With YOKE_WITH_HIP, enables HIP and finds ROCm. An installed yoke reads this file too.
option(YOKE_WITH_HIP "Build the hip back end, in place of the cuda one" OFF)
if(NOT YOKE_WITH_HIP)
  return()
endif()
if(YOKE_WITH_CUDA OR YOKE_WITH_SYCL)
  message(FATAL_ERROR "YOKE_WITH_HIP is on beside CUDA or SYCL, but a file of kernels has only one compiler")
endif()
set(YOKE_WITH_CUDA OFF)
set(YOKE_HIP_PLATFORM amd CACHE STRING "amd, or nvidia to test the back end on NVIDIA's GPUs")

if(YOKE_HIP_PLATFORM STREQUAL nvidia) # where nvcc compiles the kernels
  set(YOKE_INSTALL OFF)
  find_path(YOKE_HIP_INCLUDE_DIR hip/nvidia_detail HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include REQUIRED)
  return()
endif()

if(NOT CMAKE_HIP_COMPILER AND NOT DEFINED ENV{HIPCXX})
  find_program(CMAKE_HIP_COMPILER amdclang++ HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin llvm/bin REQUIRED)
endif()
set(CMAKE_HIP_ARCHITECTURES gfx90a gfx942 CACHE STRING "GPU targets")
enable_language(HIP)
set(YOKE_GPU_LANGUAGE HIP CACHE INTERNAL "What files of kernels are compiled as")

set(yoke_rocm ${CMAKE_HIP_COMPILER_ROCM_ROOT})
find_path(YOKE_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${yoke_rocm}/include REQUIRED)
find_library(YOKE_HIP_LIBRARY amdhip64 HINTS ${yoke_rocm}/lib REQUIRED)
find_library(YOKE_HIPRTC_LIBRARY hiprtc HINTS ${yoke_rocm}/lib REQUIRED)
if(NOT TARGET yoke::hip_runtime)
  add_library(yoke::hip_runtime SHARED IMPORTED GLOBAL)
  # CMake leaves out of the run path a folder that the compiler searches, though the loader may not.
  cmake_path(GET YOKE_HIP_LIBRARY PARENT_PATH yoke_hip_folder)
  set_target_properties(yoke::hip_runtime PROPERTIES
    IMPORTED_LOCATION ${YOKE_HIP_LIBRARY} INTERFACE_LINK_OPTIONS "-Wl,-rpath,${yoke_hip_folder}")
endif()
