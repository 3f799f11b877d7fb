set(topics allocations certificates leaps numerics policies screens simulation specs verdicts)

# The headers take longer to compile than any test, so all tests are one unit. The catalogue, which
# instantiates the policies, is another: a definition that lacks `inline` then fails to link.
list(TRANSFORM topics REPLACE ".+" "test_\\0.cpp" OUTPUT_VARIABLE sources)
add_executable(tests main.cpp catalogue.cpp ${sources})
set_target_properties(tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(catalogue.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(tests PRIVATE klbandits::klbandits klbandits_warnings)

# Optimised whatever the build's flags, since an unoptimised compiler fuses nothing. The second is
# the control: with the option that the target sets undone, the first would fail.
foreach(program products_are_not_fused products_can_be_fused)
  add_executable(${program} fused_products.cpp)
  target_link_libraries(${program} PRIVATE klbandits::klbandits klbandits_warnings)
  target_compile_options(${program} PRIVATE -O2)
  add_test(NAME ${program} COMMAND ${program})
  set_tests_properties(${program} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
add_library(fusing INTERFACE)
target_compile_options(fusing INTERFACE -ffp-contract=fast)
target_link_libraries(products_can_be_fused PRIVATE fusing)
set_tests_properties(products_can_be_fused PROPERTIES WILL_FAIL ON)

foreach(topic IN LISTS topics)
  add_test(NAME ${topic} COMMAND tests ${topic})
  set_tests_properties(${topic} PROPERTIES TIMEOUT 600)
endforeach()
