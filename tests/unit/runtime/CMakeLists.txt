yoke_add_test(runtime THREADED SOURCES runtime_test.cpp LIBRARIES yoke::assembly)

if(YOKE_BUILD_EXAMPLES)
  add_test(NAME example.peer_to_peer COMMAND peer_to_peer cpu/2)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/pair.txt "\tGPU0\tGPU1\nGPU0\t X \tSYS\nGPU1\tSYS\t X \n")
  add_test(NAME example.peer_to_peer.sim COMMAND peer_to_peer sim:${CMAKE_CURRENT_BINARY_DIR}/pair.txt)
endif()
