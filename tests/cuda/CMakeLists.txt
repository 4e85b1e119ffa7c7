# The CUDA back end's tests, all on the emulator. ci.sh and gpu/ hold the checks that ctest does not run.

find_package(boost_context CONFIG QUIET)
if(NOT boost_context_FOUND)
  return()
endif()

# The reference twins by themselves, so that a sanitizer build of the kernel tests is small.
set(twins copy elementwise loops pool products reduction resize)
list(TRANSFORM twins REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/kernels/reference/\\1.cpp")
add_library(minirt_cuda_twins STATIC ${twins})
target_include_directories(minirt_cuda_twins PUBLIC ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_SOURCE_DIR}/include)
target_compile_options(minirt_cuda_twins PRIVATE -O1)

minirt_add_tests(cuda/kernels minirt_test_main minirt_cuda_twins minirt_emulated_kernels)
minirt_add_tests(cuda/emulator minirt_test_main minirt_emulated_kernels)
target_sources(test_cuda_emulator PRIVATE kernels/device_array.cpp)
target_compile_options(test_cuda_emulator PRIVATE -Wno-unknown-pragmas)
minirt_add_tests(cuda/sessions minirt_test_support minirt_emulated)

# The operators' own tests once more, with the emulated GPU as a further back end.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests/runtime ${PROJECT_SOURCE_DIR}/tests/runtime/ops_*
     ${PROJECT_SOURCE_DIR}/tests/runtime/lowering)
foreach(folder ${folders})
  add_executable(test_cuda_${folder} $<TARGET_OBJECTS:test_runtime_${folder}>)
  target_link_libraries(test_cuda_${folder} PRIVATE minirt_test_support minirt_emulated)
  set_target_properties(test_cuda_${folder} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                                                       LINKER_LANGUAGE CXX)
  add_test(NAME cuda/${folder} COMMAND test_cuda_${folder})
  set_tests_properties(cuda/${folder} PROPERTIES ENVIRONMENT MINIRT_TEST_CUDA=1)
endforeach()

# The kernel tests for a real GPU, which gpu/bundle.sh asks for.
if(MINIRT_CUDA)
  minirt_find_sources(sources kernels/*.cpp)
  add_executable(test_cuda_kernels_on_gpu EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(test_cuda_kernels_on_gpu PRIVATE minirt_test_main minirt_cuda_twins minirt_cuda_kernels
                                                         ${MINIRT_CUDA_LIBRARIES})
  target_compile_options(test_cuda_kernels_on_gpu PRIVATE -O0)
  set_target_properties(test_cuda_kernels_on_gpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                                                            LINKER_LANGUAGE CXX)
endif()
