# Each folder of tests is one doctest program, so that a change relinks little and ctest runs them side by side.

# Helpers that need nothing of minirt, for the kernel tests.
add_library(minirt_test_main STATIC support/main.cpp support/numbers.cpp)
target_include_directories(minirt_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(minirt_test_main PUBLIC doctest::doctest)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(minirt_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# Helpers that write and run graphs.
minirt_find_sources(sources support/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|numbers)\\.cpp$")
add_library(minirt_test_support STATIC ${sources})
target_link_libraries(minirt_test_support PUBLIC minirt_test_main)
target_compile_options(minirt_test_support PRIVATE -O0)
minirt_compile_by_folder(minirt_test_support)
target_include_directories(minirt_test_support PUBLIC $<TARGET_PROPERTY:minirt_api,INTERFACE_INCLUDE_DIRECTORIES>)

# Builds every .cpp under `folder` into build/tests/test_FOLDER. Tests are compiled quickly rather than well.
function(minirt_add_tests folder)
  string(MAKE_C_IDENTIFIER "test_${folder}" name)
  minirt_find_sources(sources ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  minirt_set_warnings(${name})
  minirt_compile_by_folder(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${folder} COMMAND ${name})
endfunction()

add_library(minirt_test_kernels INTERFACE)
target_include_directories(minirt_test_kernels INTERFACE $<TARGET_PROPERTY:minirt_kernels,INTERFACE_INCLUDE_DIRECTORIES>)
minirt_add_tests(kernels minirt_test_main minirt_test_kernels minirt_static)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} graph/* runtime/*)
foreach(folder ${folders})
  minirt_add_tests(${folder} minirt_test_support minirt_static)
endforeach()

# Suites that bring a CMakeLists.txt of their own.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
