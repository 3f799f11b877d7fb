set(KLBANDITS_TEST_TOPICS "numerics;certificates;policies;specs;leaps;simulation;verdicts" CACHE STRING "The C++ tests to build")

# Only this file instantiates the policies, which keeps the tests quick to compile. Each test
# includes the library too, so a definition that lacks `inline` fails to link.
add_library(catalogue OBJECT catalogue.cpp)
target_link_libraries(catalogue PUBLIC klbandits::klbandits klbandits_warnings)

foreach(topic IN LISTS KLBANDITS_TEST_TOPICS)
  add_executable(test_${topic} test_${topic}.cpp)
  target_link_libraries(test_${topic} PRIVATE catalogue)
  add_test(NAME ${topic} COMMAND test_${topic})
  set_tests_properties(${topic} PROPERTIES TIMEOUT 600)
endforeach()
