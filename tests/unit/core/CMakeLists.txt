yoke_add_test(core SOURCES core_test.cpp wavefront_test.cpp LIBRARIES yoke::core)
