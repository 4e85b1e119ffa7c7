minirt_find_sources(sources *.cpp)
minirt_add_part(minirt_graph ${sources})
minirt_optimize_for_size(minirt_graph)
