// Tensors in files: NumPy's .npy and .npz, and ONNX's TensorProto (.pb).
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "minirt/export.h"
#include "minirt/result.hpp"
#include "minirt/tensor.hpp"

namespace minirt {

/// Every tensor of a file, in the file's order. The format is told from the contents. A tensor's name is its .npz
/// key or its TensorProto's name; that of an .npy file is empty.
MINIRT_API Result<std::vector<NamedTensor>> read_tensors(const std::string& path);

/// The same for the contents of such a file. `data` is not needed after the call.
MINIRT_API Result<std::vector<NamedTensor>> read_tensors_from_memory(const void* data, std::size_t size);

/// The tensor of a file that holds exactly one.
MINIRT_API Result<Tensor> read_tensor(const std::string& path);

/// Writes host tensors in the format that `path` ends in: any number to .npz, and exactly one to .npy or .pb. NumPy
/// has no bfloat16, so its formats get that as float32. After a failure, a file that was there is unchanged.
MINIRT_API Status write_tensors(const std::string& path, const std::vector<NamedTensor>& tensors);

/// The same for one tensor without a name.
MINIRT_API Status write_tensor(const std::string& path, const Tensor& tensor);

}  // namespace minirt
