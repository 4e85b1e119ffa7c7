// What a custom operator in C++ is shown at each of its steps. Include minirt/plugin.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "minirt/dtype.hpp"
#include "minirt/plugin.h"

// The inline functions here differ with -fno-exceptions, and one program may hold both kinds.
#ifdef __cpp_exceptions
#define MINIRT_PLUGIN_NAMESPACE with_exceptions
#else
#define MINIRT_PLUGIN_NAMESPACE without_exceptions
#endif

namespace minirt::plugin {
inline namespace MINIRT_PLUGIN_NAMESPACE {

/// The size of each dimension.
using Shape = std::vector<std::int64_t>;

/// In an output's shape: a size that only the run can tell.
inline constexpr std::int64_t kOpenSize = MINIRT_OPEN_SIZE;

namespace detail {

/// Leaves a step whose failure has been reported.
struct Unwind {};

inline void unwind_if(bool failed) {
#ifdef __cpp_exceptions
  if (failed) throw Unwind{};
#else
  static_cast<void>(failed);
#endif
}

inline void fail(minirt_node* node, const std::string& message) {
  unwind_if(node->host->fail(node, message.c_str()) != 0);
}

/// No exception may cross the C interface.
template <typename Body>
int guard([[maybe_unused]] minirt_node* node, const Body& body) noexcept {
#ifdef __cpp_exceptions
  try {
    body();
  } catch (const Unwind&) {
    return 1;
  } catch (const std::exception& exception) {
    return node->host->fail(node, exception.what());
  } catch (...) {
    return node->host->fail(node, "the operator threw an exception that is not a std::exception");
  }
#else
  body();
#endif
  return 0;
}

}  // namespace detail

/// A view of a dense tensor in row-major order, valid for the step that it was got in.
class Input {
 public:
  Input(minirt_node* node, const minirt_tensor& tensor) : node_(node), tensor_(tensor) {}

  DType dtype() const { return static_cast<DType>(tensor_.dtype); }
  int rank() const { return tensor_.rank; }
  /// A negative axis counts from the end.
  std::int64_t dim(int axis) const {
    if (axis >= -rank() && axis < rank()) return tensor_.shape[axis < 0 ? axis + rank() : axis];
    detail::fail(node_, rank() < 0
                            ? "a shape was asked for before it is known"
                            : "a tensor of rank " + std::to_string(rank()) + " has no axis " + std::to_string(axis));
    return 0;
  }
  /// It allocates, so in run() prefer dim() and size().
  Shape shape() const { return {tensor_.shape, tensor_.shape + std::max(rank(), 0)}; }
  /// The number of elements.
  std::int64_t size() const { return rank() < 0 ? 0 : minirt_tensor_size(&tensor_); }

  /// Fails, and gives null, unless the elements are known and of type T.
  template <typename T>
  const T* data() const {
    if (dtype() == kDTypeOf<T> && (tensor_.data != nullptr || size() == 0)) return static_cast<const T*>(tensor_.data);
    detail::fail(node_,
                 dtype() == kDTypeOf<T>
                     ? "a tensor's elements were asked for before they are known; see Definition::reads_value()"
                     : "a tensor is " + type_name(dtype()) + " where the operator needs " + type_name(kDTypeOf<T>));
    return nullptr;
  }
  const void* raw_data() const { return tensor_.data; }

  /// A copy of the elements, which must be in host memory.
  template <typename T>
  std::vector<T> to_vector() const {
    const T* first = data<T>();
    return first != nullptr ? std::vector<T>(first, first + size()) : std::vector<T>();
  }

 private:
  std::string type_name(DType dtype) const { return node_->host->dtype_name(static_cast<minirt_dtype>(dtype)); }

  minirt_node* node_;
  minirt_tensor tensor_;
};

/// The same, with elements to write.
class Output : public Input {
 public:
  using Input::Input;

  template <typename T>
  T* data() const {
    return const_cast<T*>(Input::data<T>());
  }
  void* raw_data() const { return const_cast<void*>(Input::raw_data()); }
};

/// What every step can do. Whatever fails here leaves the step at once, by an exception. With -fno-exceptions the
/// call returns instead, and the step should too.
class Node {
 public:
  explicit Node(minirt_node* node) : node_(node) {}

  /// The model's version of the node's domain.
  int opset() const { return node_->opset; }
  std::size_t input_count() const { return node_->input_count; }
  std::size_t output_count() const { return node_->output_count; }
  /// False for one that is omitted or past the end.
  bool has_input(std::size_t index) const {
    return index < input_count() && node_->inputs[index].rank != MINIRT_RANK_OMITTED;
  }
  bool has_output(std::size_t index) const {
    return index < output_count() && node_->outputs[index].rank != MINIRT_RANK_OMITTED;
  }

  Input input(std::size_t index) const {
    if (has_input(index)) return {node_, node_->inputs[index]};
    fail("input " + std::to_string(index) + " is missing");
    return {node_, kOmitted};
  }

  /// minirt adds the node's name and the file's.
  void fail(const std::string& message) const { detail::fail(node_, message); }
  /// Returns `condition`.
  bool require(bool condition, std::string_view message) const {
    if (!condition) fail(std::string(message));
    return condition;
  }

 protected:
  static constexpr minirt_tensor kOmitted{MINIRT_DTYPE_UNDEFINED, MINIRT_RANK_OMITTED, nullptr, nullptr,
                                          MINIRT_MEMORY_HOST};

  minirt_node* table() const { return node_; }
  const minirt_host& host() const { return *node_->host; }

 private:
  minirt_node* node_;
};

/// For the constructor. A getter fails if the attribute is of another type, or is absent and has no fallback. An
/// integer will do for a float, and a single value for a list. A list that is absent is empty.
class CreateContext : public Node {
 public:
  using Node::Node;

  /// A Plugin node's `info`, as it is. Where that is a JSON object, its members are attributes too.
  std::string info() const { return {table()->info.data, table()->info.size}; }

  /// The input if it is constant in the model. Copy what you need of it.
  std::optional<Input> constant(std::size_t index) const {
    if (!has_input(index) || table()->inputs[index].rank < 0) return std::nullopt;
    return input(index);
  }

  bool has_attribute(std::string_view name) const { return find(name) != nullptr; }

  std::int64_t get_int(std::string_view name, std::optional<std::int64_t> fallback = {}) const {
    const std::int64_t* value = single(name, &minirt_attribute::ints, "an integer", fallback.has_value());
    return value != nullptr ? *value : fallback.value_or(0);
  }
  float get_float(std::string_view name, std::optional<float> fallback = {}) const {
    const float* value = single(name, &minirt_attribute::floats, "a number", fallback.has_value());
    return value != nullptr ? *value : fallback.value_or(0.0F);
  }
  std::string get_string(std::string_view name, std::optional<std::string_view> fallback = {}) const {
    const minirt_string* value = single(name, &minirt_attribute::strings, "a string", fallback.has_value());
    return value != nullptr ? std::string(value->data, value->size) : std::string(fallback.value_or(""));
  }
  /// Copy what you need of it.
  Input get_tensor(std::string_view name) const {
    const minirt_tensor* value = single(name, &minirt_attribute::tensors, "a tensor", false);
    return {table(), value != nullptr ? *value : kOmitted};
  }

  std::vector<std::int64_t> get_ints(std::string_view name) const {
    return list(name, &minirt_attribute::ints, "integers");
  }
  std::vector<float> get_floats(std::string_view name) const {
    return list(name, &minirt_attribute::floats, "numbers");
  }
  std::vector<std::string> get_strings(std::string_view name) const {
    std::vector<std::string> strings;
    for (const minirt_string& value : list(name, &minirt_attribute::strings, "strings")) {
      strings.emplace_back(value.data, value.size);
    }
    return strings;
  }
  std::vector<Input> get_tensors(std::string_view name) const {
    std::vector<Input> tensors;
    for (const minirt_tensor& value : list(name, &minirt_attribute::tensors, "tensors")) {
      tensors.emplace_back(table(), value);
    }
    return tensors;
  }

 private:
  template <typename T>
  using Values = const T* minirt_attribute::*;

  const minirt_attribute* find(std::string_view name) const {
    for (std::size_t i = 0; i < table()->attribute_count; ++i) {
      if (name == table()->attributes[i].name) return &table()->attributes[i];
    }
    return nullptr;
  }

  template <typename T>
  const T* single(std::string_view name, Values<T> values, const char* wanted, bool optional) const {
    const minirt_attribute* attribute = find(name);
    if (attribute != nullptr && attribute->count == 1 && attribute->*values != nullptr) return attribute->*values;
    if (attribute != nullptr) fail("attribute '" + std::string(name) + "' must be " + wanted);
    if (attribute == nullptr && !optional) fail("attribute '" + std::string(name) + "' is missing");
    return nullptr;
  }

  template <typename T>
  std::vector<T> list(std::string_view name, Values<T> values, const char* wanted) const {
    const minirt_attribute* attribute = find(name);
    if (attribute == nullptr || attribute->count == 0) return {};
    if (attribute->*values != nullptr) return std::vector<T>(attribute->*values, attribute->*values + attribute->count);
    fail("attribute '" + std::string(name) + "' must be a list of " + wanted);
    return {};
  }
};

/// For infer_types(): the inputs have their types.
class TypeContext : public Node {
 public:
  using Node::Node;

  void set_output_type(std::size_t output, DType dtype) const {
    detail::unwind_if(host().set_output_type(table(), output, static_cast<minirt_dtype>(dtype)) != 0);
  }
};

/// For infer_shapes(): the inputs have their shapes too, and those of Definition::reads_value() their elements.
class ShapeContext : public Node {
 public:
  using Node::Node;

  /// Sizes may be kOpenSize.
  void set_output_shape(std::size_t output, const Shape& shape) const {
    detail::unwind_if(host().set_output_shape(table(), output, static_cast<int>(shape.size()), shape.data()) != 0);
  }
};

/// For scratch_bytes(): the outputs have their types and shapes too.
class PlanContext : public Node {
 public:
  using Node::Node;

  Output output(std::size_t index) const {
    if (has_output(index)) return {table(), table()->outputs[index]};
    fail("output " + std::to_string(index) + " is missing");
    return {table(), kOmitted};
  }

  int thread_count() const { return table()->thread_count; }
};

/// For run() and run_cuda().
class RunContext : public PlanContext {
 public:
  using PlanContext::PlanContext;

  /// Gives an output with an open size its shape and its memory. It must be called in every run.
  Output allocate_output(std::size_t index, std::initializer_list<std::int64_t> shape) const {
    return allocate(index, shape.begin(), shape.size());
  }
  Output allocate_output(std::size_t index, const Shape& shape) const {
    return allocate(index, shape.data(), shape.size());
  }

  /// As many bytes as scratch_bytes() gave, aligned to 64 and not initialized.
  template <typename T = std::byte>
  T* scratch() const {
    return static_cast<T*>(table()->scratch);
  }

  /// In run_cuda(), the cudaStream_t to launch on.
  void* stream() const { return table()->stream; }

  /// Covers [0, count) with calls to body(begin, end, thread), where `thread` is below thread_count(). `cost` is the
  /// rough time of one item in CPU cycles; little work stays on the calling thread.
  template <typename Body>
  void parallel_for(std::int64_t count, double cost, const Body& body) const {
    struct Job {
      minirt_node* node;
      const Body& body;
    } job{table(), body};
    const auto call = [](void* context, std::int64_t begin, std::int64_t end, std::int32_t thread) {
      const Job& shared = *static_cast<Job*>(context);
      detail::guard(shared.node, [&] { shared.body(begin, end, thread); });
    };
    detail::unwind_if(host().parallel_for(table(), count, cost, call, &job) != 0);
  }

 private:
  Output allocate(std::size_t index, const std::int64_t* shape, std::size_t rank) const {
    detail::unwind_if(host().allocate_output(table(), index, static_cast<int>(rank), shape) != 0);
    return {table(), has_output(index) ? table()->outputs[index] : kOmitted};
  }
};

}  // namespace MINIRT_PLUGIN_NAMESPACE
}  // namespace minirt::plugin
