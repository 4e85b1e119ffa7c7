// The C API's tensor files.
#include <memory>

#include "api/c/bridge.h"
#include "minirt/tensor_file.hpp"

using namespace minirt::c_api;

struct minirt_tensor_file {
  std::vector<minirt::NamedTensor> tensors;
  std::vector<minirt_tensor> descriptions;
};

minirt_error* minirt_tensor_file_read(const char* path, minirt_tensor_file** file) {
  return attempt([&] {
    *not_null(file, "file") = nullptr;
    auto read = std::make_unique<minirt_tensor_file>();
    read->tensors = unwrap(minirt::read_tensors(not_null(path, "path")));
    for (const minirt::NamedTensor& named : read->tensors) read->descriptions.push_back(describe(named.tensor));
    *file = read.release();
  });
}

void minirt_tensor_file_free(minirt_tensor_file* file) { delete file; }

size_t minirt_tensor_file_count(const minirt_tensor_file* file) { return file != nullptr ? file->tensors.size() : 0; }

const char* minirt_tensor_file_name(const minirt_tensor_file* file, size_t index) {
  return index < minirt_tensor_file_count(file) ? file->tensors[index].name.c_str() : nullptr;
}

const minirt_tensor* minirt_tensor_file_tensor(const minirt_tensor_file* file, size_t index) {
  return index < minirt_tensor_file_count(file) ? &file->descriptions[index] : nullptr;
}

minirt_error* minirt_tensor_file_write(const char* path, size_t count, const char* const* names,
                                       const minirt_tensor* tensors) {
  return attempt([&] {
    std::vector<minirt::NamedTensor> named;
    for (const minirt_tensor& tensor : array_of(tensors, count, "tensors")) {
      named.push_back({names != nullptr ? not_null(names[named.size()], "names") : "", borrow(&tensor)});
    }
    throw_if_failed(minirt::write_tensors(not_null(path, "path"), named));
  });
}
