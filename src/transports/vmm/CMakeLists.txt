yoke_add_library(transport_vmm SOURCES absent.cpp PUBLIC yoke::comm)
