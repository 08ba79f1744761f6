# Where NVIDIA's wheels put NCCL and NVSHMEM, if the Python on the path has any.
if(YOKE_GPU_LANGUAGE STREQUAL CUDA)
  execute_process(COMMAND python3 -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
                  OUTPUT_VARIABLE yoke_nvidia_wheels ERROR_QUIET)
endif()

add_subdirectory(common)
add_subdirectory(copy)
add_subdirectory(peer_store)
add_subdirectory(managed)
add_subdirectory(mpi)
add_subdirectory(nccl)
add_subdirectory(nvshmem)
add_subdirectory(vmm)
