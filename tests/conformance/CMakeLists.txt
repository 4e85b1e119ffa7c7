# ONNX's own test suites, as Debian ships them, run through `minirt test`. run_current.sh runs the latest ones.

find_path(MINIRT_ONNX_TEST_DATA pytorch-converted PATHS /usr/share/libonnx-testdata/data /usr/share/libonnx-testdata
          NO_DEFAULT_PATH DOC "The folder that holds ONNX's node, pytorch-converted, pytorch-operator and simple tests")
if(NOT MINIRT_ONNX_TEST_DATA)
  message(WARNING "ONNX's test suites will be skipped. Install libonnx-testdata, or set MINIRT_ONNX_TEST_DATA.")
endif()

foreach(suite node pytorch-converted pytorch-operator simple)
  add_test(NAME conformance/${suite}
           COMMAND minirt_cli test ${MINIRT_ONNX_TEST_DATA}/${suite}
                   --known-failures ${CMAKE_CURRENT_SOURCE_DIR}/known_failures.txt
                   --known-failures ${CMAKE_CURRENT_SOURCE_DIR}/known_failures_old_data.txt)
  if(NOT MINIRT_ONNX_TEST_DATA)
    set_tests_properties(conformance/${suite} PROPERTIES DISABLED ON)
  endif()
endforeach()
