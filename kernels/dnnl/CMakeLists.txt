# libminirt_dnnl.so, the only thing that links to oneDNN. The library loads it when that provider is asked for.

add_library(minirt_dnnl MODULE adapter.cpp)
target_include_directories(minirt_dnnl PRIVATE ..)
target_include_directories(minirt_dnnl SYSTEM PRIVATE ${MINIRT_DNNL_INCLUDE_DIR})
target_compile_definitions(minirt_dnnl PRIVATE MINIRT_VERSION="${PROJECT_VERSION}")
target_link_libraries(minirt_dnnl PRIVATE ${MINIRT_DNNL_LIBRARY} OpenMP::OpenMP_CXX)
set_target_properties(minirt_dnnl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                             INSTALL_RPATH_USE_LINK_PATH ON)
minirt_set_warnings(minirt_dnnl)
minirt_optimize_for_size(minirt_dnnl)
