# The provider for oneDNN. Only one test applies to a build without it.

add_test(NAME dnnl/absent COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check_absent.sh $<TARGET_FILE:minirt_cli>
                                  ${PROJECT_SOURCE_DIR}/apps/examples/stripes)
if(CMAKE_CROSSCOMPILING)
  set_tests_properties(dnnl/absent PROPERTIES DISABLED ON)
endif()
if(NOT MINIRT_DNNL)
  return()
endif()

minirt_add_tests(dnnl minirt_test_support minirt_static)
set_target_properties(test_dnnl PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR})

# oneDNN has other kernels for each instruction set, and takes the best that it is allowed.
foreach(isa AVX2 SSE41)
  add_test(NAME dnnl/${isa} COMMAND test_dnnl)
  set_tests_properties(dnnl/${isa} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${isa})
endforeach()

# oneDNN rounds otherwise than the plain loops do, which shows only if it is not its own reference.
add_test(NAME dnnl/verify COMMAND minirt_cli verify ${PROJECT_SOURCE_DIR}/apps/examples/stripes/model.onnx
                                  --provider dnnl --isa reference --no-optimize --tolerance 0)
set_tests_properties(dnnl/verify PROPERTIES PASS_REGULAR_EXPRESSION "cause: the kernel.*dnnl")

add_test(NAME dnnl/cache COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check_cache.sh $<TARGET_FILE:minirt_cli>
                                 ${PROJECT_SOURCE_DIR}/tests/cases/toolchains/bert_fused_by_the_optimizer)

foreach(folder core traps)
  add_test(NAME dnnl/${folder} COMMAND minirt_cli test ${PROJECT_SOURCE_DIR}/tests/cases/${folder} --provider dnnl)
endforeach()
