yoke_add_library(transport_managed SOURCES managed.cpp PUBLIC yoke::transport_common)
