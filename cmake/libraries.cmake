# libminirt.a and libminirt.so, from the parts that minirt_add_part() has collected.

get_property(parts GLOBAL PROPERTY MINIRT_PARTS)
list(TRANSFORM parts REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)

add_library(minirt_static STATIC ${objects})
add_library(minirt_shared SHARED ${objects})

foreach(library minirt_static minirt_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME minirt LINKER_LANGUAGE CXX
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE protobuf::libprotobuf-lite ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
