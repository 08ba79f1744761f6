# Apart from the test programs, so that the kernels and the oracle are optimised.
add_library(stencil_trials STATIC oracle.cpp other_programs.cpp programs_2d.cpp trial.cpp)
target_include_directories(stencil_trials PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(stencil_trials PUBLIC yoke::yoke fmt::fmt)
yoke_kernel_sources(other_programs.cpp programs_2d.cpp)
yoke_enable_warnings(stencil_trials)

yoke_add_test(stencil THREADED SOURCES random_test.cpp LIBRARIES stencil_trials)
