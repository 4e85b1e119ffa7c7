# A program that runs a model on a stream:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_MINIRT_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(stream LANGUAGES CXX)

if(NOT TARGET minirt::minirt)
  find_package(minirt REQUIRED)
endif()

add_executable(stream stream.cpp)
target_link_libraries(stream PRIVATE minirt::minirt)
