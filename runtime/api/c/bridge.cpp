// Errors, options and tensors on their way between C and C++.
#include "api/c/bridge.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "api/internals.h"
#include "ir/shape.h"
#include "minirt/library.hpp"

struct minirt_error {
  minirt::Error error;
};

namespace minirt::c_api {
namespace {

static_assert(MINIRT_ERROR_INTERNAL == static_cast<int>(ErrorCode::Internal));
static_assert(MINIRT_DTYPE_BFLOAT16 == static_cast<int>(DType::BFloat16));

/// Stands in when even the error cannot be allocated. Its message is short enough to need no memory.
minirt_error* out_of_memory() noexcept {
  static minirt_error error{{ErrorCode::OutOfMemory, "out of memory"}};
  return &error;
}

std::span<const std::int64_t> sizes_from(std::int32_t rank, const std::int64_t* dims) {
  if (rank < 0 || rank > ir::kMaxRank) {
    ir::fail(ErrorCode::InvalidArgument, "the rank is ", rank, ", but must be from 0 to ", ir::kMaxRank);
  }
  return array_of(dims, rank, "shape");
}

}  // namespace

minirt_error* attempt(ir::FunctionRef<void()> body) noexcept {
  try {
    try {
      body();
      return nullptr;
    } catch (...) {
      return new minirt_error{ir::current_error()};
    }
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

void copy_options(const void* given, void* options, std::size_t size, const char* name) {
  constexpr std::size_t kLargest = 4096;
  const std::size_t given_size = *static_cast<const std::size_t*>(given);
  if (given_size <= sizeof(std::size_t) || given_size > kLargest || given_size % alignof(void*) != 0) {
    ir::fail(ErrorCode::InvalidArgument, name, ".size is ", given_size, "; set it to sizeof ", name);
  }
  const std::span bytes(static_cast<const char*>(given), given_size);
  const std::size_t known = std::min(size, given_size);
  if (std::ranges::any_of(bytes.subspan(known), [](char byte) { return byte != 0; })) {
    ir::fail(ErrorCode::Unsupported, "an option is set that is newer than minirt ", version());
  }
  std::memcpy(options, given, known);
}

Shape shape_from(std::int32_t rank, const std::int64_t* dims) {
  const std::span<const std::int64_t> sizes = sizes_from(rank, dims);
  return {sizes.begin(), sizes.end()};
}

runtime::Feed to_feed(const minirt_tensor* tensor) {
  if (tensor == nullptr) return {};
  if (tensor->memory != MINIRT_MEMORY_HOST && tensor->memory != MINIRT_MEMORY_DEVICE) {
    ir::fail(ErrorCode::InvalidArgument, "a tensor's memory is ", tensor->memory, ", which is no minirt_memory");
  }
  return {borrowed_tensor(static_cast<DType>(tensor->dtype), sizes_from(tensor->rank, tensor->shape), tensor->data),
          tensor->memory == MINIRT_MEMORY_DEVICE};
}

Tensor borrow(const minirt_tensor* tensor) {
  const runtime::Feed feed = to_feed(tensor);
  return feed ? Internals::to_public(feed.tensor, feed.on_device ? Memory::Device : Memory::Host) : Tensor();
}

minirt_tensor describe(const Tensor& tensor) {
  return {static_cast<minirt_dtype>(tensor.dtype()), static_cast<std::int32_t>(tensor.shape().size()),
          tensor.shape().data(), const_cast<void*>(tensor.raw_data()), static_cast<minirt_memory>(tensor.memory())};
}

}  // namespace minirt::c_api

const char* minirt_version() { return minirt::version(); }

const char* minirt_dtype_name(minirt_dtype dtype) { return minirt::dtype_name(static_cast<minirt::DType>(dtype)); }

size_t minirt_dtype_size(minirt_dtype dtype) { return minirt::dtype_size(static_cast<minirt::DType>(dtype)); }

int32_t minirt_error_code(const minirt_error* error) {
  return error != nullptr ? static_cast<int32_t>(error->error.code) : 0;
}

const char* minirt_error_message(const minirt_error* error) {
  return error != nullptr ? error->error.message.c_str() : "";
}

void minirt_error_free(minirt_error* error) {
  if (error != minirt::c_api::out_of_memory()) delete error;
}
