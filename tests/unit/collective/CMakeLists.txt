yoke_kernel_sources(splits.cpp)
yoke_add_test(collective THREADED SOURCES multisplit_test.cpp splits.cpp LIBRARIES yoke::assembly yoke::collective)
