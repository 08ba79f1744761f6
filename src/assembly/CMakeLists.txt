yoke_add_library(assembly
  SOURCES devices.cpp simulation.cpp
  PUBLIC yoke::runtime yoke::topology
  PRIVATE yoke::backend_cpu yoke::backend_gpu yoke::backend_sim yoke::backend_sycl)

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
yoke_export(yoke)
target_link_libraries(yoke_yoke
  INTERFACE yoke::assembly yoke::collective yoke::diagnose yoke::draw yoke::montecarlo yoke::solve yoke::stencil yoke::table)

# For other projects' programs only. cxx_std_20 does not reach the files that nvcc or HIP compiles, and yoke's modules are not
# beside those programs.
set(as_subproject $<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>)
set(standard $<$<COMPILE_LANGUAGE:CUDA,HIP>:-std=c++20>)
target_compile_options(yoke_core INTERFACE $<BUILD_INTERFACE:$<${as_subproject}:${standard}>> $<INSTALL_INTERFACE:${standard}>)
if(TARGET yoke_nvshmem)
  target_link_options(yoke_assembly INTERFACE
    "$<BUILD_INTERFACE:$<${as_subproject}:$<HOST_LINK:LINKER:-rpath=${PROJECT_BINARY_DIR}/lib/yoke>>>"
    "$<INSTALL_INTERFACE:$<HOST_LINK:LINKER:-rpath=$<INSTALL_PREFIX>/lib/yoke>>")
endif()
