# What a reduced build does for its size, at some cost in build time and in portability.

include(CheckCXXSourceCompiles)

# The SIMD kernels stay out of link-time optimization, since their instruction sets must not mix.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE MATCHES "Rel")
  get_property(parts GLOBAL PROPERTY MINIRT_PARTS)
  list(FILTER parts EXCLUDE REGEX "^minirt_(kernels_.+|cuda_kernels)$")
  set_target_properties(${parts} minirt_static minirt_shared PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  target_link_options(minirt_static INTERFACE -flto=auto)
  minirt_optimize_for_size(minirt_kernels)
endif()

# Packed relocations take a bit where plain ones take 24 bytes. Older dynamic linkers cannot read them.
set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:-z,pack-relative-relocs LINKER:--fatal-warnings)
check_cxx_source_compiles("#include <features.h>\nstatic_assert(__GLIBC_PREREQ(2, 36));\nint main() {}"
                          MINIRT_PACKS_RELOCATIONS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(MINIRT_PACKS_RELOCATIONS)
  target_link_options(minirt_shared PRIVATE LINKER:-z,pack-relative-relocs)
endif()
