yoke_add_library(backend_cpu SOURCES cpu.cpp queue.cpp stream.cpp workers.cpp PUBLIC yoke::runtime)
