# A project that gets minirt from git, and builds the embed example against it.
cmake_minimum_required(VERSION 3.22)
project(fetch_content LANGUAGES C CXX)

# This project's own tests must not turn on minirt's.
include(CTest)

include(FetchContent)
FetchContent_Declare(minirt GIT_REPOSITORY ${MINIRT_URL} GIT_TAG ${MINIRT_COMMIT})
FetchContent_MakeAvailable(minirt)

add_subdirectory(${EMBED_FOLDER} embed)
