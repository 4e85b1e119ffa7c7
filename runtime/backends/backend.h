// The primitives that carry a model's real work. Operators describe a problem; a back end picks kernels for it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/contexts.h"
#include "core/inline_vector.h"
#include "core/operand.h"
#include "core/problem.h"
#include "params/elementwise.h"
#include "params/reduction.h"
#include "params/window.h"

namespace minirt::kernels {
struct ConvEdges;
template <typename Element>
struct InstructionSetOf;
}  // namespace minirt::kernels

namespace minirt::runtime {

struct AttentionProblem;
struct BlockProductProblem;
struct ChainedConv;
struct ExcitationProblem;
struct FormulaProblem;
struct NarrowWeight;
struct NormProblem;
struct RecurrentProblem;
class IndexingBackend;
class IntegerBackend;

/// `x`, `y` and `residual` are channels-last, and `residual` has y's shape. `weight` is dense, and is read only
/// through pack(), unless it varies and so lies on the device. `bias` is dense float32.
struct ConvOperands {
  Operand x;
  Operand weight;
  Operand bias;
  Operand residual;
  Operand y;
  /// How `weight` is stored, if not as floats. Only for conv(), where the back end takes_narrow_weights().
  const NarrowWeight* narrow = nullptr;
  /// How `x` and `y` differ from the above. Only for a device's conv().
  const kernels::ConvEdges* edges = nullptr;
};

/// y[..., M, N] = epilogue(alpha * a[..., M, K] b[..., K, N]). All have the same batch axes, in which a stride may
/// be 0. The last axis is contiguous in `a`, `residual` and `y`; every other stride is arbitrary. K may be 0.
struct MatMulProblem {
  Operand a;
  /// If it is constant, it is read only through pack().
  Operand b;
  /// [N], dense float32.
  Operand bias;
  /// Of y's shape.
  Operand residual;
  Operand y;
  float alpha = 1;
  kernels::Epilogue epilogue;
  /// How `b` is stored, if not as floats. Only where the back end takes_narrow_weights().
  const NarrowWeight* narrow = nullptr;
};

/// Resampling along one axis: output o is the sum over t < taps of weight[o * taps + t] * x[index[o * taps + t]].
/// Every mode of Resize comes down to these tables. With one tap, the weights are all 1. They last as
/// long as the kernels.
struct ResizeAxis {
  int axis = 0;
  int taps = 1;
  /// Each is inside the input.
  std::span<std::int32_t> index;
  std::span<float> weight;
  /// Empty, or for each output whether it lies outside the input, and takes the extrapolation value.
  std::span<std::uint8_t> outside;
};

using ResizeAxes = InlineVector<ResizeAxis>;

/// `x` and `y` lie in the same axis order, with Gaps::BetweenRows. Axes that are not listed stay as they are.
struct ResizeProblem {
  /// At least one, in ascending order. They last as long as the kernels.
  std::span<const ResizeAxis> axes;
  float extrapolation = 0;
  AxisOrder order;
  Operand x;
  Operand y;
};

/// Immutable, and shared by all Sessions of a model. Each method emits kernels into `plan`.
///
/// Unless a method says otherwise, operands are float32, or see computes_in_float16().
/// Outputs are never empty. Only unary() and binary() may have their output coincide with an input.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Whether floating-point operands may be float16, each independently of the others. A product's arithmetic then
  /// follows its left operand; all else computes in float32, or in float16 where HalfBackend says so.
  virtual bool computes_in_float16() const { return false; }

  /// A node goes to the device if that supports its problem, and else to the CPU, whose back ends support all.
  virtual bool supports(Problem /*problem*/) const { return true; }

  /// Whether conv() and matmul() take weights of 16 or 8 bits as they are. See narrow_weight.h.
  virtual bool takes_narrow_weights() const { return false; }

  /// Only where it supports one of the problems on 8-bit tensors.
  virtual const IntegerBackend& integer() const;

  /// A device's kernels for picking, sorting and sampling. Null on the host, where operators run their own loops.
  virtual const IndexingBackend* indexing() const { return nullptr; }
  /// The SIMD kernels with which those loops may be sped up. Null on a device, and for the back end of plain loops.
  virtual const kernels::InstructionSetOf<float>* simd() const { return nullptr; }

  /// Operands of one shape, with any strides and any types. Types convert as in Cast.
  virtual void copy(PrepareContext& plan, const Operand& x, const Operand& y) const = 0;

  /// Operands of one shape. Along the innermost axis of `y`, which is contiguous, each input is contiguous or has
  /// stride 0; other strides are arbitrary. Any other input is right too, but slow.
  virtual void unary(PrepareContext& plan, const kernels::Unary& function, const Operand& x,
                     const Operand& y) const = 0;
  /// y = activation(a op b).
  virtual void binary(PrepareContext& plan, kernels::BinaryOp op, const Operand& a, const Operand& b, const Operand& y,
                      const kernels::Unary& activation) const = 0;

  virtual void conv(PrepareContext& plan, const kernels::ConvParams& params, const ConvOperands& operands) const = 0;
  virtual void conv_transpose(PrepareContext& plan, const kernels::ConvParams& params,
                              const ConvOperands& operands) const = 0;
  virtual void matmul(PrepareContext& plan, const MatMulProblem& problem) const = 0;
  /// See block_product.h.
  virtual void block_product(PrepareContext& plan, const BlockProductProblem& problem) const = 0;

  virtual void pool(PrepareContext& plan, const kernels::PoolParams& params, const Operand& x,
                    const Operand& y) const = 0;
  virtual void resize(PrepareContext& plan, const ResizeProblem& problem) const = 0;

  /// `y` is a dense [outer][inner].
  virtual void reduce(PrepareContext& plan, kernels::ReduceOp op, const kernels::AxisSplit& split, const Operand& x,
                      const Operand& y) const = 0;
  /// The same for integers, booleans and float64, with `y` of the type of `x`. Integers are summed in 64 bits.
  virtual void reduce_exactly(PrepareContext& plan, kernels::ReduceOp op, const kernels::AxisSplit& split,
                              const Operand& x, const Operand& y) const;
  virtual void softmax(PrepareContext& plan, const kernels::AxisSplit& split, bool logarithm, const Operand& x,
                       const Operand& y) const = 0;

  /// `scale` and `bias` are dense float32, and either may be absent.
  virtual void layer_norm(PrepareContext& plan, const kernels::LayerNormParams& params, const Operand& x,
                          const Operand& scale, const Operand& bias, const Operand& y) const = 0;
  virtual void group_norm(PrepareContext& plan, const kernels::GroupNormParams& params, const Operand& x,
                          const Operand& scale, const Operand& bias, const Operand& y) const = 0;

  /// Copies `a` to `even`, and `b` to the elements right after those. All three have one shape.
  virtual void interleave(PrepareContext& plan, const Operand& a, const Operand& b, const Operand& even) const;

  // See compound.h. By default these are made of the primitives above.
  virtual void attention(PrepareContext& plan, const AttentionProblem& problem) const;
  virtual void conv_chain(PrepareContext& plan, std::span<const ChainedConv> layers) const;
  virtual void formula(PrepareContext& plan, const FormulaProblem& problem) const;

  /// See recurrent.h. Only a device has it.
  virtual void recurrent(PrepareContext& plan, const RecurrentProblem& problem) const;

  // See fused.h. Only a device has these.
  virtual void normalize(PrepareContext& plan, const NormProblem& problem) const;
  virtual void excite(PrepareContext& plan, const ExcitationProblem& problem) const;
};

}  // namespace minirt::runtime
