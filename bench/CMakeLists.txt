find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(yoke_bench STATIC
  all_to_all.cpp
  bench.cpp
  feedback.cpp
  feedback_steps.cpp
  fusion.cpp
  fusion_programs.cpp
  jacobi.cpp
  kmers.cpp
  models.cpp
  montecarlo.cpp
  multisplit.cpp
  plain_cpu.cpp
  plain_maxwell.cpp
  planner.cpp
  projection.cpp
  random_field.cpp
  runtime.cpp
  solver.cpp
  solver_problems.cpp
  stencil_support.cpp
  stencils.cpp
  table.cpp
  table_rows.cpp
  tune.cpp
)
yoke_kernel_sources(feedback_steps.cpp fusion_programs.cpp montecarlo.cpp multisplit.cpp random_field.cpp
                    solver_problems.cpp stencil_support.cpp stencils.cpp table_rows.cpp)
if(YOKE_GPU_LANGUAGE)
  yoke_kernel_sources(cuda_calls.cu plain_gpu.cu plain_stencils.cu)
  target_sources(yoke_bench PRIVATE cuda_calls.cu plain_gpu.cu plain_stencils.cu)
else()
  target_sources(yoke_bench PRIVATE cuda_calls_absent.cpp plain_no_gpu.cpp)
endif()
target_include_directories(yoke_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(yoke_bench PUBLIC yoke::yoke PRIVATE yoke_kmers yoke_simulations yoke_relaxation
                      yoke::diagnose fmt::fmt OpenMP::OpenMP_CXX)
yoke_enable_warnings(yoke_bench)
