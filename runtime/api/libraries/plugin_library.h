// Opens shared libraries of custom operators.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "minirt/plugin.h"

namespace minirt::runtime {

/// Fails unless this library knows that version of the plugin interface.
void check_abi_version(std::uint32_t version);

/// The library is closed with the result's last owner. A bare file name means the file in the working folder if there
/// is one, and is else searched for as the dynamic linker does. Failures leave the path to the caller.
std::shared_ptr<const minirt_plugin> open_plugin_library(const std::string& path);

}  // namespace minirt::runtime
