# A library of custom operators. It builds with minirt, or on its own:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_MINIRT_IS_INSTALLED [-DMINIRT_CUDA=ON] && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(my_ops LANGUAGES CXX)

if(NOT TARGET minirt::plugin)
  find_package(minirt REQUIRED)
endif()

# A target takes its GPU architectures when it is made, so this comes first.
if(MINIRT_CUDA)
  enable_language(CUDA)
endif()

add_library(my_ops MODULE plugin.cpp broadcast_add.cpp fps.cpp warp_perspective.cpp)
target_link_libraries(my_ops PRIVATE minirt::plugin)
set_target_properties(my_ops PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden)

if(MINIRT_CUDA)
  target_sources(my_ops PRIVATE warp_perspective.cu)
  target_compile_definitions(my_ops PRIVATE MY_OPS_CUDA)
  set_target_properties(my_ops PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY Static)
endif()
