// Scan: runs a body over the slices of some inputs, carrying state from one slice to the next.

#include <algorithm>

#include "ops/control/body.h"

namespace minirt::runtime {
namespace {

/// One index along the first axis of a dense tensor.
Argument slice_of(Argument whole, int64_t index) {
  whole.type.shape->erase(0);
  whole.data += index * ir::size_in_bytes(whole.type.dtype, *whole.type.shape);
  return whole;
}

/// Inputs: the states, then what is scanned. Outputs: the states, then what the iterations gave.
/// At opset 8 all of these have a batch axis in front, and the sequence lengths come first.
class Scan final : public RepeatingOperator {
 public:
  explicit Scan(const NodeSpec& spec)
      : RepeatingOperator(spec), batched_(spec.opset < 9), first_input_(batched_ ? 1 : 0) {
    const int64_t scanned = spec.attributes.get_int("num_scan_inputs");
    const int inputs = own_inputs() - first_input_;
    require(scanned >= 1 && scanned <= inputs, "num_scan_inputs must be from 1 to ", inputs, ", but is ", scanned);
    require(body_inputs() == inputs, "its body must take ", inputs, " inputs, but takes ", body_inputs());
    states_ = inputs - static_cast<int>(scanned);
    require(body_outputs() >= std::max<int64_t>(states_, std::ssize(spec.outputs)), "its body gives too few outputs");

    const auto list = [&](std::string_view name, int64_t count) {
      std::vector<int64_t> values = spec.attributes.get_ints(name);
      require(values.empty() || std::ssize(values) == count, name, " must have ", count, " entries");
      values.resize(count);
      return values;
    };
    input_axes_ = list("scan_input_axes", scanned);
    input_reversed_ = list(batched_ ? "directions" : "scan_input_directions", scanned);
    output_axes_ = list("scan_output_axes", body_outputs() - states_);
    output_reversed_ = list("scan_output_directions", body_outputs() - states_);
  }

  void infer_types(InferContext& node) const override {
    if (batched_) node.require_dtype(0, {DType::Int64});
    for (int output = 0; output < node.output_count(); ++output) {
      node.set_dtype(output, output < states_ ? node.dtype(first_input_ + output) : body_output_type(output).dtype);
    }
  }

  /// With the scanned axis outermost, each slice is dense.
  void arrange(LayoutContext& node) const override {
    keep_own_types(node);
    for (int i = 0; i < std::ssize(input_axes_); ++i) node.read(scanned_input(i), {scan_order(node, i)});
  }

  void prepare(PrepareContext& node) const override {
    node.emit({"scan"}, [state = std::make_shared<State>(*this, node)](RunContext& run) { state->run(run); });
  }

 private:
  class State {
   public:
    State(const Scan& scan, const PrepareContext& node)
        : scan_(scan),
          calls_(scan, node),
          outputs_(node),
          stacks_(scan.output_axes_.size()),
          batches_(scan.body_outputs()) {
      const int leading_axes = scan.batched_ ? 2 : 1;
      node.require_rank_at_least(scan.scanned_input(0), leading_axes);
      leading_ = node.shape(scan.scanned_input(0)).permuted(scan.scan_order(node, 0)).slice(0, leading_axes);
      for (int input = scan.first_input_; input < scan.own_inputs(); ++input) {
        const int scanned = input - scan.scanned_input(0);
        Source& source = inputs_.emplace_back(node, input);
        source.type.shape =
            scanned < 0 ? node.shape(input) : node.shape(input).permuted(scan.scan_order(node, scanned));
        const int shared = scanned < 0 ? leading_axes - 1 : leading_axes;
        require(node.rank(input) >= shared && source.type.shape->slice(0, shared) == leading_.slice(0, shared),
                "input ", node.input_name(input), " ", node.shape(input), " does not match the scan over ", leading_);
      }
      if (scan.batched_) node.require_shape(0, {leading_[0]});
      if (scan.batched_) lengths_ = node.input(0);
    }

    void run(RunContext& run) { scan_.batched_ ? run_batches(run) : run_single(run); }

   private:
    void run_single(RunContext& run) {
      iterate(run, leading_.back(), [&](int input) { return inputs_[input].argument(run); });
      for (int i = 0; i < scan_.states_; ++i) outputs_.deliver(run, i, calls_.argument(i));
      for (int i = 0; i < std::ssize(stacks_); ++i) {
        stacks_[i].deliver(run, outputs_.operand(scan_.states_ + i), scan_.body_output_type(scan_.states_ + i),
                           scan_.output_axes_[i], scan_.output_reversed_[i] != 0);
      }
    }

    void run_batches(RunContext& run) {
      for (Stack& batch : batches_) batch.clear();
      for (int64_t batch = 0; batch < leading_[0]; ++batch) {
        calls_.stop_if_cancelled();
        const int64_t length = lengths_ ? run.data<int64_t>(lengths_)[batch] : leading_[1];
        require(length >= 0 && length <= leading_[1], "the sequence length ", length, " is not within ", leading_[1]);
        iterate(run, length, [&](int input) { return slice_of(inputs_[input].argument(run), batch); });
        for (int i = 0; i < scan_.states_; ++i) batches_[i].push(calls_.argument(i));
        for (int i = scan_.states_; i < std::ssize(batches_); ++i) {
          stacks_[i - scan_.states_].pad_to(leading_[1], scan_.body_output_type(i));
          batches_[i].push(stacks_[i - scan_.states_].contents(scan_.body_output_type(i)));
        }
      }
      for (int i = 0; i < std::ssize(batches_); ++i)
        batches_[i].deliver(run, outputs_.operand(i), scan_.body_output_type(i));
    }

    /// Leaves the final states as the body's arguments.
    void iterate(RunContext& run, int64_t length, FunctionRef<Argument(int)> input) {
      const int states = scan_.states_;
      for (int i = 0; i < states; ++i) calls_.argument(i) = input(i);
      for (Stack& stack : stacks_) stack.clear();
      for (int64_t step = 0; step < length; ++step) {
        for (int i = states; i < std::ssize(inputs_); ++i) {
          calls_.argument(i) = slice_of(input(i), scan_.input_reversed_[i - states] != 0 ? length - 1 - step : step);
        }
        calls_.call(run);
        for (int i = 0; i < states; ++i) calls_.argument(i) = calls_.result(i);
        for (int i = 0; i < std::ssize(stacks_); ++i) stacks_[i].push(calls_.result(states + i));
      }
    }

    const Scan& scan_;
    BodyCalls calls_;
    NodeOutputs outputs_;
    /// The batch size if there is one, and the number of steps.
    Shape leading_;
    Operand lengths_;
    std::vector<Source> inputs_;
    std::vector<Stack> stacks_;
    std::vector<Stack> batches_;
  };

  int scanned_input(int index) const { return first_input_ + states_ + index; }

  AxisOrder scan_order(const TypeContext& node, int index) const {
    const int rank = node.rank(scanned_input(index));
    const int axis = ir::normalize_axis(input_axes_[index], rank);
    AxisOrder order = Layout::dense(rank).order;
    std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
    return order;
  }

  bool batched_;
  int first_input_;
  int states_ = 0;
  std::vector<int64_t> input_axes_;
  std::vector<int64_t> input_reversed_;
  std::vector<int64_t> output_axes_;
  std::vector<int64_t> output_reversed_;
};

// A capture may be a container.
constexpr OperatorEntry kScanOps[] = {{"Scan", {8}, {0}, {1}, ir::kAllTypes, Kernels::Simd, make<Scan>, "", true}};

}  // namespace

OperatorTable scan_ops() { return kScanOps; }

}  // namespace minirt::runtime
