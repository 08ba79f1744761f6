yoke_add_test(sim SOURCES faults_test.cpp order_test.cpp LIBRARIES yoke::assembly yoke::backend_sim)
