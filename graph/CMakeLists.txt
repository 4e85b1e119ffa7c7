minirt_find_sources(sources *.cpp)
minirt_find_sources(platform_sources platform/*.cpp)
minirt_find_sources(onnx_sources onnx/*.cpp)
list(REMOVE_ITEM sources ${platform_sources} ${onnx_sources})

minirt_add_part(minirt_platform ${platform_sources})
minirt_optimize_for_size(minirt_platform)
minirt_confine(minirt_platform platform)

minirt_add_part(minirt_graph ${sources})
minirt_optimize_for_size(minirt_graph)

# A part of its own, so that nothing else can include the schema.
minirt_add_part(minirt_onnx ${onnx_sources})
minirt_optimize_for_size(minirt_onnx)
target_link_libraries(minirt_onnx PRIVATE minirt_onnx_schema)
