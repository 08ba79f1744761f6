yoke_add_library(transport_nvshmem SOURCES absent.cpp PUBLIC yoke::comm)
