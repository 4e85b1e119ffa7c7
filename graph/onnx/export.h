// Writes the IR as ONNX files.
#pragma once

#include <string>

#include "ir/model.h"

namespace minirt::onnx {

/// The graphs must be sorted. Names that clash get a suffix, though never those of the main graph's inputs and
/// outputs. Inferred types are written in place of declared ones that contradict them.
///
/// If the model had external data, or would exceed 2 GiB, its large tensors go to `path` + ".data". Neither file
/// replaces an old one until both are complete. Failures do not name `path`.
void export_file(const ir::Model& model, const std::string& path);

/// The same with every tensor inside.
std::string export_bytes(const ir::Model& model);

}  // namespace minirt::onnx
