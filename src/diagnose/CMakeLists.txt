yoke_add_library(diagnose SOURCES bandwidth.cpp collective_trial.cpp PUBLIC yoke::collective)
