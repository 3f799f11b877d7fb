set(topics certificates leaps numerics policies screens simulation specs verdicts)

# The headers take longer to compile than any test, so all tests are one unit. The catalogue, which
# instantiates the policies, is another: a definition that lacks `inline` then fails to link.
list(TRANSFORM topics REPLACE ".+" "test_\\0.cpp" OUTPUT_VARIABLE sources)
add_executable(tests main.cpp catalogue.cpp ${sources})
set_target_properties(tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(catalogue.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(tests PRIVATE klbandits::klbandits klbandits_warnings)

foreach(topic IN LISTS topics)
  add_test(NAME ${topic} COMMAND tests ${topic})
  set_tests_properties(${topic} PROPERTIES TIMEOUT 600)
endforeach()
