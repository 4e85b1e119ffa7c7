# The SIMD kernels, compiled once for each instruction set, and the dispatcher that picks among them.

minirt_find_sources(sources *.cpp)
list(FILTER sources EXCLUDE REGEX "/dispatch\\.cpp$")
target_sources(minirt_kernels PRIVATE dispatch.cpp)

# The sources open `namespace minirt::kernels::MINIRT_ISA`. xsimd's namespace is renamed as well, so that the linker
# can never hand one instruction set's copy of an inline function to another.
function(minirt_add_instruction_set isa)
  set(part minirt_kernels_${isa})
  minirt_add_part(${part} ${sources})
  target_include_directories(${part} PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
  target_link_libraries(${part} PRIVATE xsimd)
  target_compile_definitions(${part} PRIVATE MINIRT_ISA=${isa} xsimd=xsimd_${isa})
  target_compile_options(${part} PRIVATE -O3 -fno-math-errno ${ARGN})
  set_property(GLOBAL APPEND PROPERTY MINIRT_INSTRUCTION_SETS ${isa})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  minirt_add_instruction_set(sse2 -msse2)
  minirt_add_instruction_set(avx2 -mavx2 -mfma)
  # GCC 12 warns about the deliberately undefined registers in its own AVX-512 intrinsics.
  minirt_add_instruction_set(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma
                             "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # GCC's scheduling ahead of register allocation hoists loads until the tiles no longer fit.
  minirt_add_instruction_set(neon $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
else()
  message(FATAL_ERROR "minirt runs on x86-64 and aarch64, and this is ${CMAKE_SYSTEM_PROCESSOR}.")
endif()
