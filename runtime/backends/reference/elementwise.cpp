// Copies and elementwise functions in plain loops.
#include "reference/elementwise.h"

#include "backends/blocks.h"
#include "backends/reference/reference_backend.h"
#include "reference/copy.h"

namespace minirt::runtime {
namespace {

namespace reference = kernels::reference;

/// Calls `body(offsets)` for every element.
template <typename Body>
void for_each_element(ThreadPool& threads, const kernels::LoopNest& loops, const Body& body) {
  constexpr double kCyclesPerElement = 20;
  threads.parallel_for(
      reference::row_count(loops), kCyclesPerElement * loops.extent[loops.depth - 1],
      [&](int64_t begin, int64_t end, int /*thread*/) { reference::for_each_element(loops, begin, end, body); });
}

}  // namespace

void ReferenceBackend::copy(PrepareContext& plan, const Operand& x, const Operand& y) const {
  const bool converts = x.dtype != y.dtype;
  const auto x_size = ir::element_size(x.dtype);
  const auto y_size = ir::element_size(y.dtype);
  plan.emit({converts ? "convert" : "copy"}, [=, x = Address(x), y = Address(y),
                                              loops = loops_over({y, x})](RunContext& run) {
    const std::byte* source = run.bytes(x);
    std::byte* target = run.bytes(y);
    for_each_block(run.threads(), loops, converts ? 3 : 0.5, [&](const Offsets& at, const kernels::Block& block) {
      if (converts) {
        reference::convert(block, x.dtype, source + (at[1] * x_size), y.dtype, target + (at[0] * y_size));
      } else {
        reference::copy(block, x_size, source + (at[1] * x_size), target + (at[0] * y_size));
      }
    });
  });
}

void ReferenceBackend::unary(PrepareContext& plan, const kernels::Unary& function, const Operand& x,
                             const Operand& y) const {
  plan.emit({"unary_reference"}, [=, loops = loops_over({y, x})](RunContext& run) {
    const float* source = run.data<float>(x);
    auto* target = run.data<float>(y);
    for_each_element(run.threads(), loops,
                     [&](const Offsets& at) { target[at[0]] = reference::unary(function, source[at[1]]); });
  });
}

void ReferenceBackend::binary(PrepareContext& plan, kernels::BinaryOp op, const Operand& a, const Operand& b,
                              const Operand& y, const kernels::Unary& activation) const {
  plan.emit({"binary_reference"}, [=, loops = loops_over({y, a, b})](RunContext& run) {
    const float* left = run.data<float>(a);
    const float* right = run.data<float>(b);
    auto* target = run.data<float>(y);
    for_each_element(run.threads(), loops, [&](const Offsets& at) {
      target[at[0]] = reference::unary(activation, reference::binary(op, left[at[1]], right[at[2]]));
    });
  });
}

}  // namespace minirt::runtime
