# A program that draws a detector's boxes. It needs stb's headers, and uses the CUDA toolkit if there is one:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_MINIRT_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(detect LANGUAGES CXX)

if(NOT TARGET minirt::minirt)
  find_package(minirt REQUIRED)
  find_package(CUDAToolkit QUIET)
  find_path(MINIRT_STB_FOLDER stb_image_write.h PATH_SUFFIXES stb REQUIRED)
  set(MINIRT_CUDA ${CUDAToolkit_FOUND})
endif()

add_library(detect_pictures OBJECT picture.cpp)
target_include_directories(detect_pictures SYSTEM PRIVATE ${MINIRT_STB_FOLDER})
# It shares the command's exif.h. In a copy of this folder, put that file beside picture.cpp.
target_include_directories(detect_pictures PRIVATE ../../minirt/images)
target_compile_features(detect_pictures PRIVATE cxx_std_17)

add_executable(detect detect.cpp)
target_link_libraries(detect PRIVATE detect_pictures minirt::minirt)
if(MINIRT_CUDA)
  target_compile_definitions(detect PRIVATE DETECT_WITH_CUDA)
  target_link_libraries(detect PRIVATE CUDA::cudart_static)
endif()
