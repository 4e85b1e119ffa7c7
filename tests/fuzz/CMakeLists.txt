# The fuzz targets. Every build replays inputs/ through them; the preset `fuzz` also links them with libFuzzer.

option(MINIRT_FUZZ "Build the fuzzers, which need Clang and -fsanitize=fuzzer-no-link" OFF)

if(MINIRT_FUZZ)
  # The branches of the targets themselves must not count as coverage. They are optimized, since the library may be
  # linked with their copy of an inline function.
  set(fuzz_options -fno-sanitize=fuzzer-no-link,undefined)
else()
  set(fuzz_options -O0)
endif()

function(minirt_add_fuzz_program name)
  add_executable(${name} ${ARGN})
  # The library comes first, so that its copies of inline functions win over the helpers' unoptimized ones.
  target_link_libraries(${name} PRIVATE minirt_fuzz_targets minirt_static minirt_test_support minirt_static)
  target_compile_options(${name} PRIVATE ${fuzz_options})
  minirt_set_warnings(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

add_library(minirt_fuzz_targets OBJECT cache_target.cpp edits_target.cpp frame_target.cpp model_target.cpp mutator.cpp
                                       tensor_file_targets.cpp trial.cpp)
target_link_libraries(minirt_fuzz_targets PRIVATE minirt_test_support)
target_compile_options(minirt_fuzz_targets PRIVATE ${fuzz_options})
if(NOT MINIRT_FUZZ)
  minirt_compile_by_folder(minirt_fuzz_targets)
endif()
minirt_set_warnings(minirt_fuzz_targets)

minirt_add_fuzz_program(test_fuzz replay_test.cpp)
add_test(NAME fuzz COMMAND test_fuzz WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

if(MINIRT_FUZZ)
  add_custom_target(minirt_fuzzers)
  foreach(target model cache edits frame npy npz plugin_info)
    minirt_add_fuzz_program(fuzz_${target} entry.cpp)
    target_compile_definitions(fuzz_${target} PRIVATE MINIRT_FUZZ_TARGET=try_${target})
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
    add_dependencies(minirt_fuzzers fuzz_${target})
  endforeach()
  target_sources(fuzz_model PRIVATE model_hooks.cpp)
endif()
