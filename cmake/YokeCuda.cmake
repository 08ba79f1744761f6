# Enables CUDA where nvcc is found, and sets YOKE_WITH_CUDA.
include(CheckLanguage)

if(NOT DEFINED YOKE_WITH_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(yoke_found_nvcc ON)
endif()
option(YOKE_WITH_CUDA "Build the cuda back end" ${yoke_found_nvcc})

if(YOKE_WITH_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE yoke_no_gpu OUTPUT_QUIET ERROR_QUIET)
    if(yoke_no_gpu)
      set(yoke_architectures 80-virtual 90-real) # Hopper's machine code, and PTX for Ampere and later
    else()
      set(yoke_architectures native)
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${yoke_architectures} CACHE STRING "GPU targets")
  endif()
  enable_language(CUDA)
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION) # CMake 3.25.1, as in Debian 12, does not know that nvcc has C++20
    string(APPEND CMAKE_CUDA_FLAGS " -std=c++20")
  endif()
  find_package(CUDAToolkit 12.8 REQUIRED)
  message(STATUS "yoke: GPU targets: ${CMAKE_CUDA_ARCHITECTURES}")
endif()
