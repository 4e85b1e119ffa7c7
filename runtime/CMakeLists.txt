minirt_find_sources(sources *.cpp)
list(FILTER sources EXCLUDE REGEX "/backends/(cuda|dnnl)/")
minirt_add_part(minirt_runtime ${sources})
minirt_optimize_for_size(minirt_runtime)
target_link_libraries(minirt_runtime PUBLIC minirt_graph minirt_kernels PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

# The registry's list of operator tables: one for each ops/FOLDER/NAME_ops.cpp.
minirt_find_sources(families ops/*_ops.cpp)
list(TRANSFORM families REPLACE ".*/([^/]+)\\.cpp" "MINIRT_FAMILY(\\1)\n")
list(JOIN families "" families)
file(CONFIGURE OUTPUT generated/operator_families.inc CONTENT "${families}")
file(CONFIGURE OUTPUT generated/version.inc CONTENT "\"${PROJECT_VERSION}\"\n")
target_include_directories(minirt_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_subdirectory(backends/cuda)
add_subdirectory(backends/dnnl)
