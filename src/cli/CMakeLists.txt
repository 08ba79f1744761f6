find_package(CLI11 2.1 REQUIRED GLOBAL)
find_package(nlohmann_json 3.11 REQUIRED GLOBAL)

# What every command shares.
add_library(yoke_cli STATIC arguments.cpp interrupt.cpp output.cpp program.cpp progress.cpp)
target_include_directories(yoke_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(yoke_cli PUBLIC yoke::core CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json PRIVATE yoke::assembly)
yoke_enable_warnings(yoke_cli)

set(commands
  bandwidth_command.cpp
  bench_charts.cpp
  bench_command.cpp
  check_command.cpp
  collective_command.cpp
  completion_command.cpp
  devices_command.cpp
  jacobi_command.cpp
  kmers_command.cpp
  link_report.cpp
  main.cpp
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
  topo_command.cpp
  tune_command.cpp
)
add_executable(yoke_command ${commands})
target_link_libraries(yoke_command PRIVATE
  yoke_bench
  yoke_cli
  yoke_kmers
  yoke_price
  yoke_relaxation
  yoke::assembly
  yoke::diagnose
  yoke::discovery
  yoke::draw
  yoke::io
)
set_target_properties(yoke_command PROPERTIES OUTPUT_NAME yoke RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
yoke_enable_warnings(yoke_command)

add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/yoke.bash COMMAND yoke_command completion > ${PROJECT_BINARY_DIR}/yoke.bash
                   DEPENDS yoke_command)
add_custom_target(yoke_completion ALL DEPENDS ${PROJECT_BINARY_DIR}/yoke.bash)

# CLI11 and nlohmann-json are slow to optimise, and nothing that includes them is hot.
set_source_files_properties(arguments.cpp output.cpp program.cpp ${commands} PROPERTIES COMPILE_OPTIONS -O0)
