# A toolchain file for 64-bit Arm boards, with Debian's or Ubuntu's cross compiler and their arm64 libraries.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CUDA_HOST_COMPILER aarch64-linux-gnu-g++)

# With qemu-user, ctest runs the tests here.
find_program(MINIRT_QEMU qemu-aarch64)
mark_as_advanced(MINIRT_QEMU)
if(MINIRT_QEMU)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${MINIRT_QEMU})
endif()
