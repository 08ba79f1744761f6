yoke_add_library(diagnose SOURCES bandwidth.cpp chart.cpp PUBLIC yoke::link_probe PRIVATE yoke::topology)
