yoke_add_library(assembly
  SOURCES devices.cpp simulation.cpp
  PUBLIC yoke::runtime yoke::topology
  PRIVATE yoke::backend_cpu yoke::backend_cuda yoke::backend_sim)

target_sources(yoke_assembly PRIVATE team.cpp)
target_link_libraries(yoke_assembly
  PUBLIC yoke::comm
  PRIVATE yoke::discovery yoke::transport_copy yoke::transport_managed yoke::transport_mpi yoke::transport_nccl
          yoke::transport_nvshmem yoke::transport_peer_store yoke::transport_vmm)
if(TARGET MPI::MPI_CXX)
  target_sources(yoke_assembly PRIVATE mpi.cpp)
  target_link_libraries(yoke_assembly PRIVATE MPI::MPI_CXX)
endif()

# What a user's program links.
add_library(yoke_yoke INTERFACE)
add_library(yoke::yoke ALIAS yoke_yoke)
target_link_libraries(yoke_yoke INTERFACE yoke::assembly yoke::collective yoke::stencil yoke::table)
if(NOT PROJECT_IS_TOP_LEVEL) # cxx_std_20 does not reach the files that nvcc compiles
  target_compile_options(yoke_yoke INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
endif()
