yoke_add_library(transport_copy SOURCES copy.cpp PUBLIC yoke::transport_common)
