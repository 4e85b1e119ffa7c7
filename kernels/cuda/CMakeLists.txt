minirt_find_sources(sources *.cpp *.cu)
minirt_add_part(minirt_cuda_kernels ${sources})
# Their headers go by "cuda/NAME.h": the bare names are those of other kernels too.
set_property(TARGET minirt_cuda_kernels PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${CUDAToolkit_INCLUDE_DIRS})
set_property(TARGET minirt_cuda_kernels PROPERTY INTERFACE_SYSTEM_INCLUDE_DIRECTORIES ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(minirt_cuda_kernels SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(minirt_cuda_kernels PRIVATE .. hardware)

# CMake before 3.25.2 rejects CUDA_STANDARD 20.
set(nvcc_options -std=c++20 -Xcompiler=-fvisibility=hidden -Xfatbin=-compress-all)
if(MINIRT_WERROR)
  list(APPEND nvcc_options -Werror=all-warnings)
endif()
set_property(TARGET minirt_cuda_kernels PROPERTY CUDA_STANDARD)
target_compile_options(minirt_cuda_kernels PRIVATE -O2 "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
