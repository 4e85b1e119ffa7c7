// What the fuzzers run on each input. Bad input must be refused, so these return quietly on an ordinary error. They
// throw where minirt reports an error of its own making, or contradicts itself.
#pragma once

#include <string_view>

namespace minirt::fuzz {

/// Loads an ONNX file and runs it. Inputs get their defaults where they have one, and made-up values elsewhere. The
/// size of the file chooses the way: optimized, as written, or through the optimizer for files.
void try_model(std::string_view bytes);

void try_npy(std::string_view bytes);
void try_npz(std::string_view bytes);

/// Reads `info` for a `Plugin` node, and runs the built-in ones that take their attributes from it.
void try_plugin_info(std::string_view info);

}  // namespace minirt::fuzz
