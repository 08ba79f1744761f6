add_library(transport_trial OBJECT trial.cpp)
target_link_libraries(transport_trial PUBLIC yoke::assembly)
yoke_set_up_test_program(transport_trial)

yoke_add_test(comm THREADED SOURCES conformance_test.cpp LIBRARIES transport_trial)
yoke_add_test(team SOURCES launcher_test.cpp team_test.cpp LIBRARIES transport_trial)
