yoke_add_library(transport_mpi SOURCES absent.cpp PUBLIC yoke::comm)
