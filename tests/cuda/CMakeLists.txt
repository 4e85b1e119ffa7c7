# The CUDA back end's tests, all on the emulator. ci.sh and gpu/ hold the checks that ctest does not run.

find_package(Python3 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME cuda/counts COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_counts.py)
endif()

find_package(boost_context CONFIG QUIET)
if(NOT boost_context_FOUND)
  return()
endif()

# The reference twins by themselves, so that a sanitizer build of the kernel tests is small.
set(twins arithmetic block_product copy elementwise frame integer loops pool products reduction resize)
list(TRANSFORM twins REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/kernels/reference/\\1.cpp")
add_library(minirt_cuda_twins STATIC ${twins})
target_include_directories(minirt_cuda_twins PUBLIC ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_SOURCE_DIR}/include)
target_compile_options(minirt_cuda_twins PRIVATE -O1 -ffp-contract=off)

minirt_add_tests(cuda/kernels minirt_test_main minirt_cuda_twins minirt_emulated_kernels)
minirt_add_tests(cuda/emulator minirt_test_main minirt_emulated_kernels)
target_sources(test_cuda_emulator PRIVATE kernels/device_array.cpp)
target_compile_options(test_cuda_emulator PRIVATE -Wno-unknown-pragmas)

# The calls that spy/spy.cpp stands in for.
set(spied DeviceGetAttribute Malloc Free HostAlloc MemcpyAsync StreamCreateWithFlags StreamBeginCapture LaunchKernelExC
          GraphLaunch GraphInstantiateWithFlags GraphExecUpdate StreamSynchronize EventSynchronize)
list(TRANSFORM spied PREPEND LINKER:--wrap=cuda)
add_library(minirt_cuda_spy INTERFACE)
target_sources(minirt_cuda_spy INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/spy/spy.cpp)
# minirt::kernels::cuda::copy_bytes(const void*, void*, size_t, Stream)
set(copy_bytes _ZN6minirt7kernels4cuda10copy_bytesEPKvPvmNS1_6StreamE)
target_compile_definitions(minirt_cuda_spy INTERFACE MINIRT_COPY_BYTES="${copy_bytes}")
target_link_options(minirt_cuda_spy INTERFACE ${spied} LINKER:--wrap=${copy_bytes})
minirt_add_tests(cuda/sessions minirt_cuda_spy minirt_test_support minirt_emulated)

set(example ${PROJECT_SOURCE_DIR}/apps/examples/pipeline/pipeline.cpp)
add_executable(pipeline_example ${example})
target_link_libraries(pipeline_example PRIVATE minirt_emulated)
minirt_set_warnings(pipeline_example)
set_target_properties(pipeline_example PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME cuda/pipeline COMMAND pipeline_example ${PROJECT_SOURCE_DIR}/apps/examples/stripes/model.onnx)
set_tests_properties(cuda/pipeline PROPERTIES PASS_REGULAR_EXPRESSION [[^directions: \| - \\ / \| - \\ /
$]])

if(TARGET detect)
  add_executable(detect_emulated ${PROJECT_SOURCE_DIR}/apps/examples/detect/detect.cpp)
  target_link_libraries(detect_emulated PRIVATE detect_pictures minirt_emulated)
  target_compile_definitions(detect_emulated PRIVATE DETECT_WITH_CUDA)
  target_compile_options(detect_emulated PRIVATE -O0)
  minirt_set_warnings(detect_emulated)
  set_target_properties(detect_emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(test_cli detect_emulated)
endif()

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
  list(APPEND operator_tests $<TARGET_OBJECTS:test_runtime_${folder}>)
endforeach()

if(MINIRT_APPS)
  add_test(NAME cuda/cases/half COMMAND minirt_emu test ${PROJECT_SOURCE_DIR}/tests/cases/half --device cuda
                                        --precision fp16)
  add_test(NAME cuda/cases/gpu COMMAND minirt_emu test ${PROJECT_SOURCE_DIR}/tests/cases/gpu --device cuda --no-fallback)
  add_test(NAME cuda/cases/deploy COMMAND minirt_emu test ${PROJECT_SOURCE_DIR}/tests/cases/deploy --device cuda
                                          --no-fallback)
  add_dependencies(test_cli minirt_emu)
  target_compile_definitions(test_cli PRIVATE MINIRT_HAS_EMULATOR)
endif()

# A program that is built only when gpu/bundle.sh asks for it.
function(minirt_add_bundled name sources)
  add_executable(${name} EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_link_options(${name} PRIVATE LINKER:--gc-sections)
  minirt_set_warnings(${name})
  minirt_compile_by_folder(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests LINKER_LANGUAGE CXX)
endfunction()

function(minirt_add_probe name)
  minirt_find_sources(sources probe/*.cpp)
  minirt_add_bundled(${name} "${sources};kernels/device_array.cpp;kernels/cost_fit.cpp" minirt_cuda_spy minirt_test_support
                     nlohmann_json::nlohmann_json ${ARGN})
  # minirt::kernels::cuda::gemm(const Gemm&, const ProductTensors&, Stream)
  set(gemm _ZN6minirt7kernels4cuda4gemmERKNS1_4GemmERKNS1_14ProductTensorsENS1_6StreamE)
  target_compile_definitions(${name} PRIVATE MINIRT_GEMM="${gemm}")
  target_link_options(${name} PRIVATE LINKER:--wrap=${gemm})
  # The sweep compares whole layers' outputs, hundreds of times.
  target_compile_options(${name} PRIVATE -O1)
endfunction()

# All those tests of the operators in one program.
function(minirt_add_operator_tests name)
  add_executable(${name} EXCLUDE_FROM_ALL ${operator_tests})
  target_link_libraries(${name} PRIVATE minirt_test_support ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests LINKER_LANGUAGE CXX)
endfunction()

minirt_add_probe(gpu_probe minirt_emulated)
minirt_add_operator_tests(test_cuda_operators minirt_emulated)

if(MINIRT_CUDA)
  minirt_find_sources(sources kernels/*.cpp)
  minirt_add_bundled(test_cuda_kernels_on_gpu "${sources}" minirt_test_main minirt_cuda_twins minirt_cuda_kernels
                     ${MINIRT_CUDA_LIBRARIES})
  file(GLOB sources CONFIGURE_DEPENDS sessions/*.cpp)
  minirt_add_bundled(test_cuda_sessions_on_gpu "${sources}" minirt_cuda_spy minirt_test_support minirt_static
                     ${MINIRT_CUDA_LIBRARIES})
  minirt_add_operator_tests(test_cuda_operators_on_gpu minirt_static)
  minirt_add_bundled(pipeline_example_on_gpu ${example} minirt_static ${MINIRT_CUDA_LIBRARIES})
  minirt_add_probe(gpu_probe_on_gpu minirt_static ${MINIRT_CUDA_LIBRARIES})
endif()
