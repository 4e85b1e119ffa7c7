// dlopen(), and the checks on what a library answers.
#include "api/libraries/plugin_library.h"

#include <dlfcn.h>
#include <unistd.h>

#include "core/ir_names.h"

namespace minirt::runtime {
namespace {

std::shared_ptr<void> open_library(const std::string& path) {
  if (path.empty()) fail(ErrorCode::Plugin, "the path is empty");
  const bool exists = access(path.c_str(), F_OK) == 0;
  const bool is_bare = path.find('/') == std::string::npos;
  void* handle = dlopen((exists && is_bare ? "./" + path : path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    const char* reason = dlerror();
    fail(ErrorCode::Plugin,
         exists || is_bare ? "it cannot be loaded: " : "the file is not found: ", reason != nullptr ? reason : "");
  }
  return {handle, dlclose};
}

}  // namespace

void check_abi_version(std::uint32_t version) {
  if (version < 1 || version > MINIRT_PLUGIN_ABI) {
    fail(ErrorCode::Plugin, "it was built for plugin ABI version ", version, ", but this minirt has version ",
         MINIRT_PLUGIN_ABI, "; rebuild it with this minirt's headers");
  }
}

std::shared_ptr<const minirt_plugin> open_plugin_library(const std::string& path) {
  const std::shared_ptr<void> library = open_library(path);
  const auto entry = reinterpret_cast<decltype(&minirt_plugin_entry)>(dlsym(library.get(), "minirt_plugin_entry"));
  if (entry == nullptr) {
    fail(ErrorCode::Plugin, "it lacks the entry point minirt_plugin_entry, which MINIRT_PLUGIN(...) defines");
  }
  const minirt_plugin* plugin = nullptr;
  try {
    plugin = entry(MINIRT_PLUGIN_ABI);
  } catch (...) {
    fail(ErrorCode::Plugin, "its entry point threw an exception: ", ir::current_error().message);
  }
  if (plugin == nullptr) fail(ErrorCode::Plugin, "its entry point returned null");
  check_abi_version(plugin->abi_version);
  if (plugin->operator_count == 0 || plugin->operators == nullptr) fail(ErrorCode::Plugin, "it has no operators");
  return {library, plugin};
}

}  // namespace minirt::runtime
