yoke_add_test(tune SOURCES tuner_test.cpp LIBRARIES yoke::yoke)

if(YOKE_BUILD_COMMAND)
  yoke_add_python_test(command.tune tune_test.py
    ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE} TUNER_TESTS=$<TARGET_FILE:test_tune>
                YOKE_COMMAND=$<TARGET_FILE:yoke_command>)
endif()
