# A program that embeds minirt, in C++ and in C:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_MINIRT_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(embed LANGUAGES C CXX)

option(EMBED_STATIC "Link the static library instead of the shared one" OFF)

if(EMBED_STATIC)
  set(library minirt::minirt_static)
  set(components COMPONENTS static)
else()
  set(library minirt::minirt)
endif()
if(NOT TARGET ${library})
  find_package(minirt REQUIRED ${components})
endif()

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE ${library})
# The API needs no more than this.
set_target_properties(embed PROPERTIES CXX_STANDARD 17)
target_compile_options(embed PRIVATE -fno-exceptions)

add_executable(embed_c embed.c)
target_link_libraries(embed_c PRIVATE ${library})
