# Checks that no code compiled for one instruction set can be linked into a caller compiled for another.

get_property(parts GLOBAL PROPERTY MINIRT_SIMD_PARTS)
foreach(part ${parts})
  get_target_property(isa ${part} MINIRT_ISA)
  add_test(NAME isolation/${part}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa} "-DOBJECTS=$<TARGET_OBJECTS:${part}>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endforeach()
