yoke_add_library(transport_common
  SOURCES buffers.cpp event_exchange.cpp messages.cpp put_exchange.cpp watchdog.cpp
  PUBLIC yoke::comm)
