yoke_add_test(sycl_choice SOURCES choice_test.cpp LIBRARIES yoke::backend_sycl)
if(NOT YOKE_WITH_SYCL OR NOT YOKE_BUILD_COMMAND OR NOT YOKE_BUILD_EXAMPLES)
  return()
endif()

# The other folders' cases, on SYCL devices. They are in one program, which runs many at a time, because the runtime is
# slow to start and to translate kernels.
set(kernels kernels.cpp ../conformance/kernels.cpp ../montecarlo/problems.cpp ../unit/collective/splits.cpp)
yoke_kernel_sources(${kernels})
add_executable(test_sycl suites_test.cpp sycl_test.cpp ${kernels}
  ../conformance/kernel_test.cpp ../conformance/memory_test.cpp ../conformance/stream_test.cpp
  ../simulations/api_test.cpp ../simulations/cavity_test.cpp ../simulations/checkpoint_test.cpp
  ../simulations/conjugate_gradients_test.cpp ../simulations/examples_test.cpp
  ../simulations/lattice_boltzmann_test.cpp ../simulations/yee_test.cpp ../stencil/random_test.cpp
  ../unit/collective/collectives_test.cpp ../unit/collective/multisplit_test.cpp)
target_link_libraries(test_sycl PRIVATE guide_samples poisson_problems random_steps stencil_trials yoke_simulations
                      yoke::backend_cpu yoke::diagnose GTest::gtest_main)
yoke_set_up_test_program(test_sycl)

# The whole command would take as long to build as all the rest.
add_executable(devices_program devices_program.cpp ../../src/cli/devices_command.cpp ../../src/cli/ranks.cpp)
target_link_libraries(devices_program PRIVATE yoke_cli yoke::assembly yoke::io)
yoke_set_up_test_program(devices_program)

set(programs TESTS=$<TARGET_FILE:test_sycl> EXAMPLES=${PROJECT_BINARY_DIR}/bin YOKE_COMMAND=$<TARGET_FILE:devices_program>
             SYCL_CACHE_PERSISTENT=1 SYCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/translated)
yoke_add_python_test(sycl.one_process one_process_test.py ENVIRONMENT ${programs})
yoke_add_python_test(sycl.libraries libraries_test.py ENVIRONMENT ${programs})
if(TARGET MPI::MPI_CXX)
  yoke_add_python_test(sycl.ranks ranks_test.py ENVIRONMENT ${programs} MPIEXEC=${MPIEXEC_EXECUTABLE})
endif()

# All that `make test-sycl` builds.
add_custom_target(sycl_tests DEPENDS test_sycl devices_program peer_to_peer)
