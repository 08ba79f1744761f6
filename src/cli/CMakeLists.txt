find_package(CLI11 2.1 REQUIRED GLOBAL)
find_package(nlohmann_json 3.11 REQUIRED GLOBAL)

function(yoke_set_up_cli_target target)
  yoke_enable_warnings(${target})
  yoke_compile_as_one(${target})
  # CLI11 and nlohmann-json are slow to optimise, and nothing that includes them is hot.
  target_compile_options(${target} PRIVATE -O0)
endfunction()

# What every command shares.
add_library(yoke_cli STATIC arguments.cpp interrupt.cpp output.cpp program.cpp progress.cpp)
target_include_directories(yoke_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(yoke_cli PUBLIC yoke::core CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json PRIVATE yoke::assembly)
yoke_set_up_cli_target(yoke_cli)

add_library(yoke_commands STATIC
  bandwidth_command.cpp
  bench_command.cpp
  check_command.cpp
  collective_command.cpp
  completion_command.cpp
  devices_command.cpp
  jacobi_command.cpp
  kmers_command.cpp
  link_report.cpp
  plan_command.cpp
  price_command.cpp
  ranks.cpp
  solution_files.cpp
  solve_by_jacobi.cpp
  solve_by_multigrid.cpp
  solve_checkpoints.cpp
  solve_command.cpp
  solve_problem.cpp
  solver_options.cpp
  solver_run.cpp
  topo_command.cpp
  tune_command.cpp
)
target_include_directories(yoke_commands PRIVATE ${PROJECT_SOURCE_DIR}/bench) # for the benchmarks' names
target_link_libraries(yoke_commands
  PUBLIC yoke_cli
  PRIVATE yoke_kmers yoke_price yoke_relaxation yoke::assembly yoke::diagnose yoke::discovery yoke::draw yoke::io)
yoke_set_up_cli_target(yoke_commands)

add_executable(yoke_command main.cpp)
target_link_libraries(yoke_command PRIVATE yoke_commands)
set_target_properties(yoke_command PROPERTIES OUTPUT_NAME yoke RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
yoke_set_up_cli_target(yoke_command)

add_executable(yoke_bench_command bench_charts.cpp bench_command.cpp bench_main.cpp ranks.cpp)
target_link_libraries(yoke_bench_command PRIVATE yoke_bench yoke_cli)
set_target_properties(yoke_bench_command PROPERTIES OUTPUT_NAME yoke-bench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
yoke_set_up_cli_target(yoke_bench_command)

add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/yoke.bash COMMAND yoke_command completion > ${PROJECT_BINARY_DIR}/yoke.bash
                   DEPENDS yoke_command)
add_custom_target(yoke_completion ALL DEPENDS ${PROJECT_BINARY_DIR}/yoke.bash)
