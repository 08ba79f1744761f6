# yoke_add_command_test(<name>_test.py) runs a unittest file, which finds the command through support.py.
function(yoke_add_command_test file)
  string(REGEX REPLACE "_test.py$" "" name ${file})
  yoke_add_python_test(command.${name} ${CMAKE_CURRENT_SOURCE_DIR}/${file}
                       ENVIRONMENT YOKE_COMMAND=$<TARGET_FILE:yoke_command> ${ARGN})
endfunction()

add_executable(sample_program sample_program.cpp)
target_link_libraries(sample_program PRIVATE yoke_cli)
yoke_set_up_test_program(sample_program)
yoke_add_command_test(program_test.py SAMPLE_PROGRAM=$<TARGET_FILE:sample_program>)

add_executable(faulty_links_program faulty_links_program.cpp)
target_link_libraries(faulty_links_program PRIVATE yoke_commands yoke::assembly yoke::diagnose)
target_link_options(faulty_links_program PRIVATE LINKER:--allow-multiple-definition) # its own `devices` comes first
yoke_set_up_test_program(faulty_links_program)
yoke_add_command_test(topology_test.py FAULTY_LINKS_PROGRAM=$<TARGET_FILE:faulty_links_program>)
yoke_add_command_test(completion_test.py)
yoke_add_command_test(devices_test.py)
yoke_add_command_test(bench_test.py)
foreach(file checkpoint_test.py jacobi_test.py multigrid_checkpoint_test.py multigrid_test.py outputs_test.py solve_test.py)
  yoke_add_command_test(${file} MPIEXEC=$<$<TARGET_EXISTS:MPI::MPI_CXX>:${MPIEXEC_EXECUTABLE}>)
endforeach()
yoke_add_command_test(collective_test.py)
