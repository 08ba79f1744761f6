yoke_add_library(transport_peer_store SOURCES peer_store.cpp PUBLIC yoke::transport_common)
