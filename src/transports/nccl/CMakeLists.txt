if(YOKE_WITH_CUDA)
  set(hints ${NCCL_ROOT} ENV NCCL_ROOT ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_DIR} ${yoke_nvidia_wheels})
  find_path(YOKE_NCCL_INCLUDE_DIR nccl.h HINTS ${hints} PATH_SUFFIXES include nccl/include)
  find_library(YOKE_NCCL_LIBRARY libnccl.so.2 HINTS ${hints} PATH_SUFFIXES lib nccl/lib)
endif()

if(NOT YOKE_WITH_CUDA OR NOT YOKE_NCCL_INCLUDE_DIR)
  yoke_add_library(transport_nccl SOURCES absent.cpp PUBLIC yoke::comm)
  return()
endif()

yoke_add_library(transport_nccl
  SOURCES communicator.cpp library.cpp nccl.cpp
  PUBLIC yoke::transport_common
  PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(yoke_transport_nccl SYSTEM PRIVATE ${YOKE_NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(yoke_transport_nccl PRIVATE YOKE_NCCL_LIBRARY="${YOKE_NCCL_LIBRARY}")
