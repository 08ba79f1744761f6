yoke_add_test(topology SOURCES topology_test.cpp LIBRARIES yoke::draw yoke::topology)
