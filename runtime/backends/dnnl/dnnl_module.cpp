#include "backends/dnnl/dnnl_module.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <string>
#include <string_view>

#include "core/ir_names.h"
#include "minirt/library.hpp"

namespace minirt::runtime {
namespace {

constexpr const char* kModule = "libminirt_dnnl.so";

/// That of the shared library or the program which holds this code, with a closing slash. Empty if it is unknown.
std::string own_folder() {
  Dl_info info;
  link_map* object = nullptr;
  if (dladdr1(kModule, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return "";
  char path[PATH_MAX];
  if (realpath(*object->l_name != '\0' ? object->l_name : "/proc/self/exe", path) == nullptr) return "";
  const std::string_view file = path;
  return std::string(file.substr(0, file.rfind('/') + 1));
}

/// Beside this code, or among the libraries of an installed command, or else wherever the dynamic linker looks.
std::string module_path() {
  const std::string folder = own_folder();
  for (const std::string& path : {folder + kModule, folder + MINIRT_BIN_TO_LIB "/" + kModule}) {
    if (!folder.empty() && access(path.c_str(), F_OK) == 0) return path;
  }
  return kModule;
}

}  // namespace

const kernels::onednn::Adapter& load_dnnl_adapter() {
  const std::string path = module_path();
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    const char* reason = dlerror();
    fail(ErrorCode::Unsupported, "the provider dnnl is not available: ", reason != nullptr ? reason : "",
         "; it needs oneDNN, and the ", kModule, " of a build with -DMINIRT_DNNL=ON");
  }
  const auto* adapter = static_cast<const kernels::onednn::Adapter*>(dlsym(handle, kernels::onednn::kAdapterSymbol));
  if (adapter == nullptr || std::string_view(adapter->version) != version()) {
    fail(ErrorCode::Unsupported, "the provider dnnl is not available: ", path, " is not that of minirt ", version());
  }
  return *adapter;
}

}  // namespace minirt::runtime
