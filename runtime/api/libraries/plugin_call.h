// The host's side of a call into a custom operator.
#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "core/ir_names.h"
#include "core/threads/thread_pool.h"
#include "minirt/plugin.h"

namespace minirt::runtime {

/// The minirt_node that one step of an operator is shown. A subclass for each step answers the requests that belong
/// to that step; the others fail. A call that succeeds allocates nothing, and the object can be used again.
class PluginCall : public minirt_node {
 public:
  /// Every input and output is omitted until it is shown.
  PluginCall(int node_opset, std::size_t inputs_listed, std::size_t outputs_listed);
  PluginCall(const PluginCall&) = delete;
  PluginCall& operator=(const PluginCall&) = delete;
  virtual ~PluginCall() = default;

  /// Without data. A null `shape` is one that is not known.
  minirt_tensor& show_input(std::size_t index, DType dtype, const Shape* shape = nullptr);
  minirt_tensor& show_output(std::size_t index, DType dtype, const Shape* shape = nullptr);
  /// With its data, which the call keeps alive.
  void show_value(std::size_t index, const Tensor& value);

  minirt_tensor& input(std::size_t index) { return tensors_[index]; }
  minirt_tensor& output(std::size_t index) { return tensors_[input_count + index]; }

  /// Calls into the operator, and fails if that returns other than 0, reports an error or throws.
  void invoke(FunctionRef<int()> step);

 protected:
  // The outputs that these are given exist, and the types and shapes are valid.
  virtual void set_type(int output, DType dtype);
  virtual void set_shape(int output, const Shape& shape);
  virtual void request_scratch(std::size_t bytes);
  virtual void allocate(int output, const Shape& shape);
  virtual ThreadPool& threads();

 private:
  struct Host;

  minirt_tensor& show(std::size_t slot, DType dtype, const Shape* shape);
  /// Keeps the first error. Any thread may call it.
  void record(Error error) noexcept;

  /// The inputs, and then the outputs.
  std::vector<minirt_tensor> tensors_;
  std::vector<Shape> shapes_;
  std::vector<Tensor> values_;
  std::atomic<bool> failed_ = false;
  Error error_;
};

}  // namespace minirt::runtime
