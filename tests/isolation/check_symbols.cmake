# Fails if OBJECTS define a function that the linker could merge with a copy from outside the instruction set ISA, or
# run code at start-up, before anyone has asked the CPU.

execute_process(COMMAND ${NM} --defined-only ${OBJECTS} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)

string(REGEX MATCHALL " [TW] [^\n]+" functions "${symbols}")
if(NOT functions)
  message(FATAL_ERROR "${NM} found no functions in ${OBJECTS}")
endif()

# Names are mangled, so each namespace follows its length. Clang's handler for exceptions only calls std::terminate.
list(FILTER functions EXCLUDE REGEX "6minirt7kernels[0-9]+${ISA}|__clang_call_terminate")
string(REGEX MATCHALL " t _GLOBAL__sub_I_[^0\n][^\n]+" initializers "${symbols}")
list(APPEND functions ${initializers})

if(functions)
  list(JOIN functions "\n" functions)
  message(FATAL_ERROR "These are compiled for ${ISA}, but can be reached without it (c++filt reads them):\n${functions}")
endif()
