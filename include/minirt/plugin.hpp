// Custom operators in C++17. They need only the headers, and link to nothing.
//
//   struct Scale {
//     explicit Scale(const minirt::plugin::CreateContext& node) : factor(node.get_float("factor")) {}
//     float operator()(float x) const { return factor * x; }
//     float factor;
//   };
//   MINIRT_PLUGIN(minirt::plugin::define_elementwise<Scale>("my_ops", "scale"))
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "minirt/plugin.h"
#include "minirt/plugin/node.hpp"

namespace minirt::plugin {
inline namespace MINIRT_PLUGIN_NAMESPACE {

/// As a maximum: none.
inline constexpr int kNoLimit = 0;

/// An operator's table. Hand it to MINIRT_PLUGIN, or its address to ModelOptions::operators. Each method gives a
/// changed copy: define<Fps>("my_ops", "fps").inputs(2).reads_value(1).
struct [[nodiscard]] Definition : minirt_operator {
  /// The versions of its domain that it serves; by default all.
  Definition opsets(int first, int last = kNoLimit) const {
    return with(&Definition::first_opset, first).with(&Definition::last_opset, last);
  }

  /// How many inputs and outputs a node may have; by default any number.
  Definition inputs(int least, int most) const {
    return with(&Definition::min_inputs, least).with(&Definition::max_inputs, most);
  }
  Definition inputs(int exactly) const { return inputs(exactly, exactly); }
  Definition outputs(int least, int most) const {
    return with(&Definition::min_outputs, least).with(&Definition::max_outputs, most);
  }
  Definition outputs(int exactly) const { return outputs(exactly, exactly); }

  /// infer_shapes() reads the elements of this input, which is one of the first 64. For each new value
  /// the nodes after it are bound again.
  Definition reads_value(unsigned input) const {
    return with(&Definition::value_inputs, value_inputs | (input < 64 ? std::uint64_t{1} << input : 0));
  }

  /// For a constructor that takes a void* after the CreateContext. It must outlive the models.
  Definition with_user_data(void* data) const { return with(&Definition::user_data, data); }

 private:
  template <typename Member, typename Value>
  Definition with(Member minirt_operator::* member, Value value) const {
    Definition changed = *this;
    changed.*member = value;
    return changed;
  }
};

namespace detail {

template <template <typename> class Use, typename T, typename = void>
inline constexpr bool kHas = false;
template <template <typename> class Use, typename T>
inline constexpr bool kHas<Use, T, std::void_t<Use<T>>> = true;

// Steps are found by name alone, so that one with the wrong signature fails to compile instead of being ignored.
template <typename T>
using InferTypes = decltype(&T::infer_types);
template <typename T>
using InferShapes = decltype(&T::infer_shapes);
template <typename T>
using ScratchBytes = decltype(&T::scratch_bytes);
template <typename T>
using RunCuda = decltype(&T::run_cuda);

template <typename T>
T construct([[maybe_unused]] CreateContext& node, [[maybe_unused]] void* user_data) {
  constexpr bool kIsBare = std::is_empty_v<T> && std::is_aggregate_v<T>;
  if constexpr (!kIsBare && std::is_constructible_v<T, CreateContext&, void*>) {
    return T(node, user_data);
  } else if constexpr (!kIsBare && std::is_constructible_v<T, CreateContext&>) {
    return T(node);
  } else {
    return T();
  }
}

template <typename T>
int create(void* user_data, minirt_node* node, void** state) {
  CreateContext context(node);
  return guard(node, [&] { *state = new T(construct<T>(context, user_data)); });
}

template <typename T, typename Context, auto kMethod>
int step(const void* state, minirt_node* node) {
  return guard(node, [&] {
    Context context(node);
    if constexpr (std::is_member_function_pointer_v<decltype(kMethod)>) {
      (static_cast<const T*>(state)->*kMethod)(context);
    } else {
      kMethod(context);
    }
  });
}

template <typename T>
int prepare(const void* state, minirt_node* node) {
  return guard(node, [&] {
    PlanContext context(node);
    node->host->request_scratch(node, static_cast<const T*>(state)->scratch_bytes(context));
  });
}

template <typename Function>
class Elementwise {
 public:
  Elementwise(CreateContext& node, void* user_data) : function_(construct<Function>(node, user_data)) {}

  void run(const RunContext& node) const {
    // clang-format off
    switch (node.input(0).dtype()) {
      case DType::Float16: apply<Float16>(node); break;
      case DType::BFloat16: apply<BFloat16>(node); break;
      case DType::Float64: apply<double>(node); break;
      default: apply<float>(node);
    }
    // clang-format on
  }

 private:
  template <typename T>
  void apply(const RunContext& node) const {
    using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    constexpr double kCyclesPerElement = 10;
    const T* x = node.input(0).data<T>();
    T* y = node.output(0).data<T>();
    if (x == nullptr || y == nullptr) return;
    node.parallel_for(node.output(0).size(), kCyclesPerElement, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t i = begin; i < end; ++i) y[i] = T(static_cast<Real>(function_(static_cast<Real>(x[i]))));
    });
  }

  Function function_;
};

/// Owns the tables of a shared library.
template <std::size_t kCount>
class Library {
 public:
  template <typename... Operators>
  explicit Library(const Operators&... operators) : operators_{operators...} {
    for (std::size_t i = 0; i < kCount; ++i) addresses_[i] = &operators_[i];
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  const minirt_plugin* table() const { return &table_; }

 private:
  std::array<minirt_operator, kCount> operators_;
  std::array<const minirt_operator*, kCount> addresses_{};
  minirt_plugin table_{MINIRT_PLUGIN_ABI, kCount, addresses_.data()};
};

template <typename... Operators>
Library(const Operators&...) -> Library<sizeof...(Operators)>;

}  // namespace detail

/// The operator that class T implements. `domain` is "" for ONNX's own; both strings must outlive the models. Only
/// run() is needed, and the methods may be static:
///
///   explicit T(const CreateContext&);                      reads attributes and constants
///   void infer_types(const TypeContext&) const;            default: outputs have the first input's type
///   void infer_shapes(const ShapeContext&) const;          default: and its shape
///   std::size_t scratch_bytes(const PlanContext&) const;   default: none
///   void run(const RunContext&) const;
///   void run_cuda(const RunContext&) const;                default: the node falls back to the CPU
///
/// One object serves all Sessions of a model, which may run at once. An exception fails the step with its what().
template <typename T>
Definition define(const char* domain, const char* name) {
  Definition table{};
  table.abi_version = MINIRT_PLUGIN_ABI;
  table.domain = domain;
  table.name = name;
  table.create = detail::create<T>;
  table.destroy = [](void* state) { delete static_cast<T*>(state); };
  if constexpr (detail::kHas<detail::InferTypes, T>) table.infer_types = detail::step<T, TypeContext, &T::infer_types>;
  if constexpr (detail::kHas<detail::InferShapes, T>) {
    table.infer_shapes = detail::step<T, ShapeContext, &T::infer_shapes>;
  }
  if constexpr (detail::kHas<detail::ScratchBytes, T>) table.prepare = detail::prepare<T>;
  table.run = detail::step<T, RunContext, &T::run>;
  if constexpr (detail::kHas<detail::RunCuda, T>) table.run_cuda = detail::step<T, RunContext, &T::run_cuda>;
  return table;
}

/// The operator y = function(x), for every floating-point type and on all threads. Function has
/// `float operator()(float) const`, and may have a constructor like any operator's. Further inputs are only for that.
template <typename Function>
Definition define_elementwise(const char* domain, const char* name) {
  return define<detail::Elementwise<Function>>(domain, name).inputs(1, kNoLimit).outputs(1);
}

}  // namespace MINIRT_PLUGIN_NAMESPACE
}  // namespace minirt::plugin

/// Makes a shared library of these Definitions. Use it once, outside any namespace.
#define MINIRT_PLUGIN(...)                                               \
  extern "C" const minirt_plugin* minirt_plugin_entry(std::uint32_t) {   \
    static const ::minirt::plugin::detail::Library library(__VA_ARGS__); \
    return library.table();                                              \
  }
