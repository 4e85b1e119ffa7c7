// An operator, and the row that enters it in the registry.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/contexts.h"
#include "core/ir_names.h"
#include "params/elementwise.h"

namespace minirt::ir {
class Node;
}

namespace minirt::runtime {

class Registry;

/// A node as an operator is created from it. Copy what you need: none of it outlives the constructor.
struct NodeSpec {
  std::string_view op_type;
  int opset;
  const Attributes& attributes;
  /// Which of the listed inputs and outputs are present.
  std::vector<bool> inputs;
  std::vector<bool> outputs;
  /// For each input its contents, if they are fixed in the model, or null.
  std::vector<const Tensor*> constants;
  /// For operators with subgraphs. Null inside an Expansion.
  const ir::Node* node;
  const Registry& registry;

  bool has_input(std::size_t index) const { return index < inputs.size() && inputs[index]; }
  bool has_output(std::size_t index) const { return index < outputs.size() && outputs[index]; }
  const Tensor* constant(std::size_t index) const { return index < constants.size() ? constants[index] : nullptr; }
};

/// The constructor reads and checks the attributes. After that an operator is immutable, is shared between
/// threads, and outlives its kernels. Any step may fail(); the caller adds the node's name.
class Operator {
 public:
  virtual ~Operator() = default;

  /// Sets the outputs' element types, given those of all inputs. By default each gets the first input's.
  virtual void infer_types(InferContext& node) const;

  /// Checks the inputs and sets the outputs' shapes, given the ranks of all inputs. For the optimizer dimensions may
  /// be kUnknown; in a plan none is, and a shape that still stays open is left to the kernel.
  virtual void infer_shapes(InferContext& node) const = 0;

  /// May give every output in terms of other operators, and return true. The steps below are then skipped.
  /// Neither this step nor those are reached if every output is empty.
  virtual bool expand(Expansion& /*node*/) const { return false; }

  virtual void arrange(LayoutContext& /*node*/) const {}

  /// Chooses kernels, packs weights and asks for scratch memory.
  virtual void prepare(PrepareContext& node) const;

  /// If the node is this function of its first input, on floats, it can be fused into an Epilogue.
  virtual std::optional<kernels::Unary> as_unary() const { return std::nullopt; }

  /// False for an operator that must neither be folded nor merged with its like: a random or a custom one.
  virtual bool is_pure() const { return true; }

  /// Whether its kernel calls PrepareContext::body().
  virtual bool has_body() const { return false; }
};

/// An operator whose outputs have the shape of its first input.
class SameShape : public Operator {
 public:
  void infer_shapes(InferContext& node) const override;
};

/// Whether the back ends compute this type without loss: every float but float64.
constexpr bool suits_backend(DType dtype) { return dtype == DType::Float32 || ir::kHalfFloats.contains(dtype); }

/// Every numeric type fits one of float32, float64, int64 and uint64, for which host kernels are written.
DType host_type(DType dtype);

using OperatorFactory = std::unique_ptr<Operator> (*)(const NodeSpec& spec);

/// The factory that constructs T(spec, kArguments...), or T() if T has nothing to read.
template <typename T, auto... kArguments>
std::unique_ptr<Operator> make(const NodeSpec& spec) {
  if constexpr (std::is_constructible_v<T, const NodeSpec&, decltype(kArguments)...>) {
    return std::make_unique<T>(spec, kArguments...);
  } else {
    return std::make_unique<T>(kArguments...);
  }
}

inline constexpr int kNoLimit = std::numeric_limits<int>::max();

/// Both ends are included.
struct Interval {
  int least = 0;
  int most = kNoLimit;
};

/// Where an operator's work on floats is done, for the operator table.
enum class Kernels : std::uint8_t {
  Plain,    ///< In plain loops on the host.
  Simd,     ///< Mostly in the CPU back end.
  Device,   ///< In plain loops on the host, and in kernels on the GPU.
  Backend,  ///< Wholly in the back end, so on the GPU too; or nowhere, for a view.
};

inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";
/// Of the nodes that lowering makes. A file cannot use it.
inline constexpr std::string_view kPrivateDomain = "minirt.private";

/// Every file ops/FOLDER/NAME_ops.cpp defines `OperatorTable NAME_ops()`, which returns a constant table of these.
/// The build lists those functions for the registry. The counts and the type are checked for the operator.
struct OperatorEntry {
  std::string_view name;
  Interval opsets;
  /// The first `inputs.least` inputs cannot be omitted.
  Interval inputs;
  Interval outputs;
  /// Of the first input, if there is one.
  ir::DTypeSet dtypes;
  Kernels kernels;
  OperatorFactory create;
  std::string_view domain = {};
  /// Whether inputs may be sequences and optionals.
  bool takes_containers = false;
};

using OperatorTable = std::span<const OperatorEntry>;

}  // namespace minirt::runtime
