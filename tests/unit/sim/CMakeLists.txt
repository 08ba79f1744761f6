yoke_add_test(sim THREADED SOURCES faults_test.cpp order_test.cpp LIBRARIES yoke::assembly yoke::backend_sim)
