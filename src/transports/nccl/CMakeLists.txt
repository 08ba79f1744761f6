yoke_add_library(transport_nccl SOURCES absent.cpp PUBLIC yoke::comm)
