if(NOT (TARGET fake_driver AND TARGET MPI::MPI_CXX AND YOKE_NCCL_INCLUDE_DIR AND TARGET yoke_nvshmem))
  return()
endif()

# The transports' real code on ranks, with the fake CUDA and with stand-ins for the vendors' libraries.
set(vmm ${PROJECT_SOURCE_DIR}/src/transports/vmm)
add_executable(stand_in_scenarios mpi_claims.cpp scenarios.cpp ${vmm}/driver.cpp ${vmm}/sharing.cpp)
target_link_libraries(stand_in_scenarios PRIVATE
  fake_driver yoke::descriptor_post yoke::transport_copy yoke::transport_mpi yoke::transport_nccl yoke::transport_nvshmem
  yoke::transport_peer_store yoke::tune MPI::MPI_CXX)
target_link_options(stand_in_scenarios PRIVATE "LINKER:--export-dynamic-symbol=MPIX_*")

add_library(stand_in_nccl MODULE nccl.cpp)
target_include_directories(stand_in_nccl SYSTEM PRIVATE ${YOKE_NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(stand_in_nccl PRIVATE MPI::MPI_CXX)
add_library(stand_in_nvshmem MODULE nvshmem.cpp)
target_link_libraries(stand_in_nvshmem PRIVATE yoke::core)

# Laid out as an installation is, which is where yoke looks for its NVSHMEM module.
foreach(target stand_in_scenarios stand_in_nccl stand_in_nvshmem)
  yoke_set_up_test_program(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib/yoke)
endforeach()
set_target_properties(stand_in_nccl PROPERTIES OUTPUT_NAME nccl SUFFIX .so.2)
set_target_properties(stand_in_nvshmem PROPERTIES OUTPUT_NAME yoke_nvshmem)
add_dependencies(stand_in_scenarios stand_in_nccl stand_in_nvshmem)

yoke_add_python_test(multirank.stand_ins stand_ins_test.py
  ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE} SCENARIOS=$<TARGET_FILE:stand_in_scenarios>
              STAND_INS=$<TARGET_FILE_DIR:stand_in_nccl>)
