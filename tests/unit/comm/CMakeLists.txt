yoke_add_test(comm THREADED SOURCES conformance_test.cpp team_test.cpp trial.cpp LIBRARIES yoke::assembly)
