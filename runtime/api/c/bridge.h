// What the functions of the C API share. They stand on the C++ API, and like it let no exception out.
#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "api/feed.h"
#include "api/internals.h"
#include "ir/failure.h"
#include "ir/function_ref.h"
#include "minirt/minirt.h"
#include "minirt/model.hpp"

struct minirt_model {
  explicit minirt_model(minirt::Model loaded);
  minirt_model(const minirt_model&) = delete;
  minirt_model& operator=(const minirt_model&) = delete;

  minirt::Model model;
  std::vector<std::vector<const char*>> dimension_names;
  std::vector<minirt_tensor_info> inputs;
  std::vector<minirt_tensor_info> outputs;
};

namespace minirt::c_api {

/// Runs the body of a C function: gives null, or the error that `body` throws.
minirt_error* attempt(ir::FunctionRef<void()> body) noexcept;

template <typename T>
T unwrap(Result<T> result) {
  throw_if_failed(result);
  return *std::move(result);
}

template <typename T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) ir::fail(ErrorCode::InvalidArgument, "'", name, "' is NULL");
  return pointer;
}

template <typename T>
std::span<T> array_of(T* first, std::size_t count, const char* name) {
  return {count == 0 ? first : not_null(first, name), count};
}

/// Copies a struct of options that starts with its own size, as a caller of any version has it.
void copy_options(const void* given, void* options, std::size_t size, const char* name);

/// Members that the caller's version lacks are zero, and so are all if `given` is null.
template <typename Options>
Options options_from(const Options* given, const char* name = "options") {
  Options options{};
  if (given != nullptr) copy_options(given, &options, sizeof options, name);
  return options;
}

Shape shape_from(std::int32_t rank, const std::int64_t* dims);
/// Refers to the caller's elements. Null gives no tensor.
Tensor borrow(const minirt_tensor* tensor);
runtime::Feed to_feed(const minirt_tensor* tensor);
/// It points into `tensor`.
minirt_tensor describe(const Tensor& tensor);

}  // namespace minirt::c_api
