# The fuzz targets. Every build replays inputs/ through them; the preset `fuzz` also links them with libFuzzer.

option(MINIRT_FUZZ "Build the fuzzers, which need Clang and -fsanitize=fuzzer-no-link" OFF)

function(minirt_add_fuzz_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE minirt_fuzz_targets minirt_test_support minirt_static)
  target_compile_options(${name} PRIVATE -O0)
  minirt_set_warnings(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

add_library(minirt_fuzz_targets OBJECT targets.cpp mutator.cpp)
target_link_libraries(minirt_fuzz_targets PRIVATE minirt_test_support)
# Their own branches must not count as coverage.
target_compile_options(minirt_fuzz_targets PRIVATE -O0 $<$<BOOL:${MINIRT_FUZZ}>:-fno-sanitize=fuzzer-no-link>)
minirt_set_warnings(minirt_fuzz_targets)

minirt_add_fuzz_program(test_fuzz replay_test.cpp)
add_test(NAME fuzz COMMAND test_fuzz WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

if(MINIRT_FUZZ)
  add_custom_target(minirt_fuzzers)
  foreach(target model npy npz plugin_info)
    minirt_add_fuzz_program(fuzz_${target} entry.cpp)
    target_compile_definitions(fuzz_${target} PRIVATE MINIRT_FUZZ_TARGET=try_${target})
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
    add_dependencies(minirt_fuzzers fuzz_${target})
  endforeach()
  target_sources(fuzz_model PRIVATE model_hooks.cpp)
endif()
