if(YOKE_WITH_CUDA)
  set(hints ${NVSHMEM_ROOT} ENV NVSHMEM_ROOT ENV NVSHMEM_HOME ${yoke_nvidia_wheels})
  set(package nvshmem_${CUDAToolkit_VERSION_MAJOR}) # as NVIDIA's system packages name their folders
  set(folders lib nvshmem/lib nvidia/nvshmem/lib nvshmem/${CUDAToolkit_VERSION_MAJOR})
  find_path(YOKE_NVSHMEM_INCLUDE_DIR nvshmem.h
            HINTS ${hints} PATH_SUFFIXES include nvshmem/include nvidia/nvshmem/include ${package})
  find_library(YOKE_NVSHMEM_HOST_LIBRARY libnvshmem_host.so.3 HINTS ${hints} PATH_SUFFIXES ${folders})
  find_library(YOKE_NVSHMEM_DEVICE_LIBRARY libnvshmem_device.a HINTS ${hints} PATH_SUFFIXES ${folders})
endif()

if(NOT (YOKE_WITH_CUDA AND YOKE_NVSHMEM_INCLUDE_DIR AND YOKE_NVSHMEM_HOST_LIBRARY AND YOKE_NVSHMEM_DEVICE_LIBRARY))
  yoke_add_library(transport_nvshmem SOURCES absent.cpp PUBLIC yoke::comm)
  return()
endif()
message(STATUS "yoke: NVSHMEM: ${YOKE_NVSHMEM_HOST_LIBRARY}")

# All the relocatable device code, and the link to NVSHMEM, stay in this module.
add_library(yoke_nvshmem MODULE module.cu)
target_include_directories(yoke_nvshmem PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(yoke_nvshmem SYSTEM PRIVATE ${YOKE_NVSHMEM_INCLUDE_DIR})
target_compile_definitions(yoke_nvshmem PRIVATE __CUDACC_RDC__) # nvcc defines it too; clang-tidy needs to be told
target_link_libraries(yoke_nvshmem PRIVATE ${YOKE_NVSHMEM_DEVICE_LIBRARY} ${YOKE_NVSHMEM_HOST_LIBRARY})
target_link_options(yoke_nvshmem PRIVATE $<HOST_LINK:LINKER:--exclude-libs=ALL> $<HOST_LINK:LINKER:--no-undefined>)
set_target_properties(yoke_nvshmem PROPERTIES
  CUDA_SEPARABLE_COMPILATION ON CUDA_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/yoke INSTALL_RPATH_USE_LINK_PATH ON)
yoke_enable_warnings(yoke_nvshmem)
yoke_export(nvshmem)

yoke_add_library(transport_nvshmem
  SOURCES nvshmem.cpp session.cpp
  PUBLIC yoke::transport_common)
add_dependencies(yoke_transport_nvshmem yoke_nvshmem)
