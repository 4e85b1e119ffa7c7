// The public functions for tensor files: they choose the format, and name the file in errors.
#include "minirt/tensor_file.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <span>
#include <string_view>

#include "api/files/bytes.h"
#include "api/files/npy.h"
#include "api/files/zip.h"
#include "api/internals.h"
#include "onnx/tensor_file.h"
#include "platform/files.h"

namespace minirt {
namespace {

using runtime::fail_on_file;

constexpr std::string_view kNpy = ".npy";
constexpr std::string_view kNpz = ".npz";
constexpr std::string_view kProto = ".pb";

bool has_extension(std::string_view path, std::string_view extension) {
  const auto same_letter = [](unsigned char given, char wanted) { return std::tolower(given) == wanted; };
  return path.size() >= extension.size() &&
         std::ranges::equal(path.substr(path.size() - extension.size()), extension, same_letter);
}

std::vector<NamedTensor> parse_npz(std::string_view bytes) {
  std::vector<NamedTensor> tensors;
  runtime::read_zip(bytes, [&](std::string_view name, std::string_view contents) {
    if (name.ends_with(kNpy)) name.remove_suffix(kNpy.size());
    tensors.push_back({std::string(name), Internals::to_public(runtime::parse_npy(contents))});
  });
  return tensors;
}

/// A TensorProto has no signature, so whatever is not NumPy's is tried as one.
NamedTensor parse_proto(std::string_view bytes, std::string_view path) {
  try {
    auto [name, tensor] = onnx::parse_tensor_proto(std::as_bytes(std::span(bytes)));
    return {std::move(name), Internals::to_public(std::move(tensor))};
  } catch (const ir::Failure& failure) {
    if (failure.error().code != ErrorCode::InvalidModel) throw;
    if (has_extension(path, kProto)) fail_on_file(failure.what());
    fail_on_file("this is not a tensor file: neither NumPy's .npy or .npz, nor an ONNX TensorProto");
  }
}

std::vector<NamedTensor> parse(std::string_view bytes, std::string_view path) {
  constexpr std::string_view kPickleStart = "\x80";
  if (bytes.empty()) fail_on_file("the file is empty");
  if (runtime::is_zip(bytes)) return parse_npz(bytes);
  if (bytes.starts_with(kPickleStart)) fail_on_file("this is a Python pickle; save the array with numpy.save()");
  if (runtime::is_npy(bytes) || has_extension(path, kNpy) || has_extension(path, kNpz)) {
    return {{"", Internals::to_public(runtime::parse_npy(bytes))}};
  }
  return {parse_proto(bytes, path)};
}

const ir::Tensor& host_elements(const Tensor& tensor) {
  if (tensor.dtype() == DType::Undefined || tensor.memory() != Memory::Host) {
    ir::fail(ErrorCode::InvalidArgument, "only a tensor in host memory can be written");
  }
  return Internals::to_ir(tensor);
}

std::string serialize_npz(const std::vector<NamedTensor>& tensors) {
  runtime::ZipWriter archive;
  std::set<std::string> keys;
  for (const auto& [name, tensor] : tensors) {
    const std::string key = name.empty() ? ir::text("arr_", keys.size()) : name;
    if (!keys.insert(key).second) ir::fail(ErrorCode::InvalidArgument, "two tensors are named '", key, "'");
    archive.add(ir::text(key, kNpy), runtime::serialize_npy(host_elements(tensor)));
  }
  return std::move(archive).finish();
}

std::string serialize(const std::vector<NamedTensor>& tensors, std::string_view path) {
  if (has_extension(path, kNpz)) return serialize_npz(tensors);
  if (!has_extension(path, kNpy) && !has_extension(path, kProto)) {
    ir::fail(ErrorCode::InvalidArgument, "the name must end in .npy, .npz or .pb, which chooses the format");
  }
  if (tensors.size() != 1) {
    ir::fail(ErrorCode::InvalidArgument, "the format holds one tensor, not ", tensors.size(), "; use .npz");
  }
  const ir::Tensor& tensor = host_elements(tensors[0].tensor);
  return has_extension(path, kNpy) ? runtime::serialize_npy(tensor)
                                   : onnx::serialize_tensor_proto(tensors[0].name, tensor);
}

}  // namespace

Result<std::vector<NamedTensor>> read_tensors(const std::string& path) {
  return guarded(path, [&] { return parse(platform::read_file(path), path); });
}

Result<std::vector<NamedTensor>> read_tensors_from_memory(const void* data, std::size_t size) {
  return guarded("", [&] { return parse({static_cast<const char*>(data), data == nullptr ? 0 : size}, ""); });
}

Result<Tensor> read_tensor(const std::string& path) {
  return guarded(path, [&] {
    const std::vector<NamedTensor> tensors = parse(platform::read_file(path), path);
    if (tensors.size() != 1) fail_on_file("it holds ", tensors.size(), " tensors where one is expected");
    return tensors[0].tensor;
  });
}

Status write_tensors(const std::string& path, const std::vector<NamedTensor>& tensors) {
  return guarded(path, [&] { platform::write_file_atomically(path, serialize(tensors, path)); });
}

Status write_tensor(const std::string& path, const Tensor& tensor) {
  return guarded(path, [&] { platform::write_file_atomically(path, serialize({{"", tensor}}, path)); });
}

}  // namespace minirt
