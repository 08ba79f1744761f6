if(YOKE_GPU_LANGUAGE STREQUAL CUDA)
  set(title NCCL)
  set(name libnccl.so.2)
  set(hints ${NCCL_ROOT} ENV NCCL_ROOT ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_DIR} ${yoke_nvidia_wheels})
  find_path(YOKE_NCCL_INCLUDE_DIR nccl.h HINTS ${hints} PATH_SUFFIXES include nccl/include)
  find_library(YOKE_NCCL_LIBRARY ${name} HINTS ${hints} PATH_SUFFIXES lib nccl/lib)
elseif(YOKE_GPU_LANGUAGE STREQUAL HIP)
  set(title RCCL)
  set(name librccl.so.1)
  find_path(YOKE_NCCL_INCLUDE_DIR rccl/rccl.h HINTS ${RCCL_ROOT} ENV RCCL_ROOT ${yoke_rocm} PATH_SUFFIXES include)
  find_library(YOKE_NCCL_LIBRARY ${name} HINTS ${RCCL_ROOT} ENV RCCL_ROOT ${yoke_rocm} PATH_SUFFIXES lib)
endif()

if(NOT YOKE_GPU_LANGUAGE OR NOT YOKE_NCCL_INCLUDE_DIR)
  yoke_add_library(transport_nccl SOURCES absent.cpp PUBLIC yoke::comm)
  return()
endif()

yoke_add_library(transport_nccl
  SOURCES communicator.cpp library.cpp nccl.cpp
  PUBLIC yoke::transport_common
  PRIVATE $<BUILD_INTERFACE:yoke_gpu_headers>)
target_include_directories(yoke_transport_nccl SYSTEM PRIVATE ${YOKE_NCCL_INCLUDE_DIR})
set_source_files_properties(library.cpp PROPERTIES COMPILE_DEFINITIONS
  "YOKE_NCCL_TITLE=\"${title}\";YOKE_NCCL_NAME=\"${name}\";YOKE_NCCL_LIBRARY=\"${YOKE_NCCL_LIBRARY}\"")
