/* A library of operators with the fault that a macro chooses. */
#include <minirt/plugin.h>

#if !defined(NO_ENTRY)
const minirt_plugin* minirt_plugin_entry(uint32_t host_abi_version) {
  static const minirt_operator without_run = {.abi_version = MINIRT_PLUGIN_ABI, .name = "Idle"};
  static const minirt_operator* const operators[] = {&without_run};
  static minirt_plugin plugin = {MINIRT_PLUGIN_ABI, 1, operators};
#if defined(WRONG_ABI)
  plugin.abi_version = host_abi_version + 98;
#elif defined(NULL_TABLE)
  if (host_abi_version > 0) return NULL;
#else
  (void)host_abi_version;
#endif
  return &plugin;
}
#endif
