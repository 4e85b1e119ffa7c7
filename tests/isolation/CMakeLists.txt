# Checks that no code compiled for one instruction set can be linked into a caller compiled for another.

get_property(instruction_sets GLOBAL PROPERTY MINIRT_INSTRUCTION_SETS)
foreach(isa ${instruction_sets})
  add_test(NAME isolation/${isa}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa} "-DOBJECTS=$<TARGET_OBJECTS:minirt_kernels_${isa}>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endforeach()
