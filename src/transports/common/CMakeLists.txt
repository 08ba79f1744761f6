yoke_add_library(transport_common SOURCES buffers.cpp event_exchange.cpp messages.cpp PUBLIC yoke::comm)
