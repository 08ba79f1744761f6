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
yoke_add_command_test(topology_test.py)
