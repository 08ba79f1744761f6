# Apart from the test programs, so that the kernels and the oracle are optimised.
add_library(stencil_trials STATIC oracle.cpp other_programs.cpp programs_2d.cpp scenarios.cpp trial.cpp)
target_include_directories(stencil_trials PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(stencil_trials PUBLIC yoke::yoke fmt::fmt)
yoke_kernel_sources(other_programs.cpp programs_2d.cpp scenarios.cpp)
yoke_enable_warnings(stencil_trials)
# Under a sanitizer the oracle would take longer than what it checks.
set_source_files_properties(oracle.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

add_library(random_steps STATIC random_steps.cpp)
target_include_directories(random_steps PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(random_steps PUBLIC yoke::yoke)
yoke_kernel_sources(random_steps.cpp)
yoke_enable_warnings(random_steps)

yoke_add_test(stencil THREADED SOURCES random_test.cpp LIBRARIES random_steps stencil_trials)

yoke_add_test(stencil_faults SOURCES exact_sum_test.cpp faults_test.cpp LIBRARIES stencil_trials)
if(YOKE_WITH_CUDA)
  target_sources(test_stencil_faults PRIVATE nvtx_test.cpp ../unit/fake_driver/nvtx.cpp)
  target_include_directories(test_stencil_faults SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

yoke_add_test(stencil_plans SOURCES fusing_plan_test.cpp kernel_cache_test.cpp plan_test.cpp scalar_code_test.cpp
              LIBRARIES yoke::yoke)

add_library(stencil_contracts STATIC contract_stages.cpp)
target_link_libraries(stencil_contracts PUBLIC yoke::yoke)
yoke_kernel_sources(contract_stages.cpp)
yoke_enable_warnings(stencil_contracts)
yoke_add_test(stencil_contracts
  SOURCES checkpoint_contract_test.cpp contract_test.cpp host_functor_test.cpp sum_contract_test.cpp
  LIBRARIES stencil_contracts)

yoke_add_python_test(stencil.host_compiler host_compiler_test.py
  ENVIRONMENT CXX=${CMAKE_CXX_COMPILER} YOKE_INCLUDE=${PROJECT_SOURCE_DIR}/include)

if(TARGET yoke_kernel_compiler)
  add_library(warp_emulator STATIC warp_emulator.cpp)
  target_link_libraries(warp_emulator PUBLIC yoke::yoke fmt::fmt yoke_gpu_headers ${CMAKE_DL_LIBS})
  target_include_directories(warp_emulator PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(warp_emulator PRIVATE YOKE_COMPILER="${CMAKE_CXX_COMPILER}" YOKE_SOURCE="${PROJECT_SOURCE_DIR}")
  yoke_enable_warnings(warp_emulator)
  yoke_add_test(emulated_warps SOURCES emulated_test.cpp LIBRARIES random_steps warp_emulator)

  yoke_kernel_sources(lifted_stages.cpp)
  yoke_add_test(compile SOURCES compile_test.cpp lifted_stages.cpp LIBRARIES warp_emulator yoke_simulations)
  target_compile_definitions(test_compile PRIVATE YOKE_DISASSEMBLER="${YOKE_LLVM_OBJDUMP}")
endif()

if(YOKE_WITH_CUDA AND TARGET CUDA::nvrtc)
  yoke_add_test(device_headers SOURCES device_headers_test.cpp LIBRARIES CUDA::nvrtc)
  target_compile_definitions(test_device_headers PRIVATE YOKE_INCLUDE="${PROJECT_SOURCE_DIR}/include")
endif()

if(TARGET MPI::MPI_CXX)
  yoke_add_python_test(multirank.threads threads_test.py
    ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE} STENCILS=$<TARGET_FILE:test_stencil>)
  set_tests_properties(multirank.threads PROPERTIES LABELS threaded)
endif()

if(TARGET MPI::MPI_CXX AND YOKE_BUILD_COMMAND)
  add_executable(stencil_ranks ranks.cpp)
  target_link_libraries(stencil_ranks PRIVATE stencil_trials)
  yoke_set_up_test_program(stencil_ranks)
  yoke_add_python_test(multirank.stencils ranks_test.py
    ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE} STENCILS=$<TARGET_FILE:test_stencil>
                SCENARIOS=$<TARGET_FILE:stencil_ranks> YOKE_COMMAND=$<TARGET_FILE:yoke_command>)
endif()
