yoke_add_test(decomposition SOURCES decomposition_test.cpp LIBRARIES yoke::plan)
