#!/usr/bin/env bash
# usage: check.sh BUILD_FOLDER
# Uses a finished build as other projects do: installed, packaged, and fetched from git. All of it happens in a
# temporary folder outside the source tree. FetchContent compiles the last commit anew, which takes minutes.
set -euo pipefail
build=$(realpath "$1")
source=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

stripes=("$source/apps/examples/stripes/model.onnx" "$source/apps/examples/stripes/input.npy")
custom=$source/tests/cases/custom

# Shows a command's output only if it fails.
quietly() { "$@" >log 2>&1 || { cat log; echo "failed: $*"; exit 1; }; }

# usage: build_project FOLDER BUILD [CMAKE_FLAG...]
build_project() {
  quietly cmake -S "$1" -B "$2" -DCMAKE_PREFIX_PATH="$scratch/prefix" "${@:3}"
  quietly cmake --build "$2" --parallel "$(nproc)"
}

# usage: expect PATTERN COMMAND...
expect() {
  quietly "${@:2}"
  grep -qE "$1" log || { cat log; echo "no match for '$1' from: ${*:2}"; exit 1; }
}

expect_stripes() { expect '^direction: 0\.9246[0-9]* 2\.55[0-9]*e-06 0\.03768[0-9]* 0\.03768[0-9]*$' "$@" "${stripes[@]}"; }

needs_shared_library() { readelf --dynamic "$1" | grep -c 'NEEDED.*libminirt\.so\.[0-9]' || true; }

# usage: check_programs FOLDER 1|0, where 1 means that they use the shared library
check_programs() {
  for program in "$1/embed" "$1/embed_c"; do
    expect_stripes "$program"
    expect "^$2\$" needs_shared_library "$program"
  done
}

echo "install, and move the installation"
quietly cmake --install "$build" --prefix "$scratch/staged"
mv staged prefix
expect 'direction: float32\[1,4\]' prefix/bin/minirt run "${stripes[@]}"
cp -r "$source/apps/examples/embed" "$source/apps/examples/my_ops" .

echo "find_package, shared and static"
build_project embed shared
check_programs shared 1
build_project embed static -DEMBED_STATIC=ON
check_programs static 0

echo "pkg-config, shared and static"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name minirt.pc)")
export PKG_CONFIG_PATH
libdir=$(pkg-config --variable=libdir minirt)
read -ra shared_flags <<<"$(pkg-config --cflags --libs minirt) -Wl,-rpath,$libdir"
read -ra static_flags <<<"$(pkg-config --cflags --libs --static minirt | sed 's/-lminirt/-l:libminirt.a/')"
mkdir pc_shared pc_static
quietly c++ -std=c++17 -fno-exceptions embed/embed.cpp -o pc_shared/embed "${shared_flags[@]}"
quietly cc -std=c99 -pedantic-errors embed/embed.c -o pc_shared/embed_c "${shared_flags[@]}"
check_programs pc_shared 1
quietly c++ -std=c++17 -fno-exceptions embed/embed.cpp -o pc_static/embed "${static_flags[@]}"
quietly cc -std=c99 -pedantic-errors embed/embed.c -o pc_static/embed_c "${static_flags[@]}"
check_programs pc_static 0

echo "the example operators"
build_project my_ops my_ops/build
expect '^7 passed, 0 failed' prefix/bin/minirt test "$custom" --plugin my_ops/build/libmy_ops.so

if grep -qx 'MINIRT_CUDA:BOOL=ON' "$build/CMakeCache.txt"; then
  echo "the example operators, with their CUDA entry"
  nvcc=$(sed -n 's/^CMAKE_CUDA_COMPILER:[A-Z]*=//p' "$build/CMakeCache.txt")
  build_project my_ops my_ops/cuda -DMINIRT_CUDA=ON -DCMAKE_CUDA_COMPILER="$nvcc"
  expect '^7 passed, 0 failed' prefix/bin/minirt test "$custom" --plugin my_ops/cuda/libmy_ops.so
fi

echo "a project from new-op"
quietly prefix/bin/minirt new-op "$custom/fps/model.onnx" -o fps_ops
build_project fps_ops fps_ops/build "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
run_fps() { ! prefix/bin/minirt run "$custom"/fps/{model.onnx,input_0.npy,input_1.npy} --plugin "$1"; }
expect 'my_ops::fps.* not written yet' run_fps fps_ops/build/libfps_ops.so

echo "the packages"
quietly cpack --config "$build/CPackConfig.cmake" -B packages
expect 'libminirt\.so\.[0-9]' dpkg-deb --contents packages/minirt_*.deb
expect 'zlib1g' dpkg-deb --field packages/minirt_*.deb Depends
expect '^libminirt [0-9]+ minirt ' dpkg-deb --info packages/minirt_*.deb shlibs
tar -xzf packages/minirt-*.tar.gz
expect 'direction: float32\[1,4\]' minirt-*/bin/minirt run "${stripes[@]}"

if grep -qx 'MINIRT_DNNL:BOOL=ON' "$build/CMakeCache.txt"; then
  echo "the provider's module, installed and unpacked"
  for package in packages/*.deb; do dpkg-deb --extract "$package" unpacked; done
  for folder in prefix minirt-*/ unpacked/usr; do
    expect conv_dnnl "$folder/bin/minirt" inspect --plan --provider dnnl "${stripes[@]}"
  done
fi

echo "FetchContent"
cp -r "$source/tests/embedding/fetch_content" .
# One instruction set and no CUDA make it a cheap build.
plainest=$([ "$(uname -m)" = aarch64 ] && echo neon || echo sse2)
build_project fetch_content fetched -DMINIRT_CUDA=OFF -DCMAKE_BUILD_TYPE= -DEMBED_FOLDER="$scratch/embed" \
  -DMINIRT_INSTRUCTION_SETS="$plainest" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  -DMINIRT_URL="file://$source" -DMINIRT_COMMIT="$(git -C "$source" rev-parse HEAD)"
check_programs fetched/embed 1
# With no build type, all of minirt is optimized, and the project's own files are not.
diff <(grep '"command"' fetched/compile_commands.json | grep -v -e ' -O[23s] ' | grep -oE '[^/]+",$' | sort) \
  <(printf '%s",\n' embed.c embed.cpp)

echo "all embedding checks passed"
