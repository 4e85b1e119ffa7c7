// Measures how far results are from a reference. It needs C++17, and a reduced shared library leaves it out.
//
//   CompareOptions options;
//   options.model.device = Device::Cuda;
//   Result<ModelComparison> result = compare_models("int8.onnx", "float.onnx", {{"image", image}}, options);
//   if (!result) return report(result.error());
//   if (!result->agrees()) blame(result->first_departure()->name);
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "minirt/export.h"
#include "minirt/model.hpp"
#include "minirt/reserved.hpp"
#include "minirt/result.hpp"
#include "minirt/session.hpp"
#include "minirt/tensor.hpp"

namespace minirt {

inline constexpr double kDefaultTolerance = 1e-4;

/// Of a tensor and the expected one. Unless their shapes are equal, the figures are all 0.
struct TensorComparison {
  DType dtype = DType::Undefined;
  DType expected_dtype = DType::Undefined;
  Shape shape;
  Shape expected_shape;

  /// How many elements are beyond the tolerance, and the first of those in row-major order.
  std::size_t wrong = 0;
  std::size_t first_wrong = 0;
  /// It is infinite if only one side of some element is NaN or infinite.
  double largest_error = 0;
  /// The largest finite magnitude in the expected tensor.
  double largest_expected = 0;
  /// Of the angle between the two, over the elements that are finite in both. It is 0 if just one is all zeros.
  double cosine = 0;
  Reserved reserved = {};

  /// Their types may differ.
  bool agrees() const noexcept { return shape == expected_shape && wrong == 0; }
};

/// A floating-point element may be off by 1e-3 of its own size (4e-3 if either side is float16), plus `tolerance` times
/// the largest, plus 1e-7. Other types, bfloat16 among them, and a tolerance of 0 demand equality. NaN matches NaN.
/// Both tensors are in host memory.
MINIRT_API Result<TensorComparison> compare_tensors(const Tensor& tensor, const Tensor& expected,
                                                    double tolerance = kDefaultTolerance);

struct CompareOptions {
  /// How each of the two is loaded. They may be one file, on two devices or in two precisions.
  ModelOptions model;
  ModelOptions reference;
  SessionOptions session;
  double tolerance = kDefaultTolerance;
  /// False compares just the outputs, and needs no more memory than a run of each. True runs both once more, and holds
  /// every tensor that they share.
  bool looks_inside = true;
  Reserved reserved = {};
};

struct ComparedTensor : TensorComparison {
  /// In the model, and in the reference. Only those of a renamed output differ.
  std::string name;
  std::string expected_name;
  /// The model's node that computes it, as messages describe it; empty for an input or a weight.
  std::string node;
  /// How many of the model's nodes have run once it is there.
  std::size_t position = 0;
};

struct ModelComparison {
  /// What is an output of either and is found in both, from runs in which everything else is fused as usual. Outputs
  /// whose names the other lacks are paired in order, if each has equally many. Both lists go by `position`.
  std::vector<ComparedTensor> outputs;
  /// The other tensors that nodes of both main graphs compute. One that only one of the two quantizes
  /// is taken as its readers get it, after its DequantizeLinear.
  std::vector<ComparedTensor> tensors;
  /// The outputs that are left over.
  std::vector<std::string> only_in_model;
  std::vector<std::string> only_in_reference;
  Reserved reserved = {};

  /// Whether the outputs agree or, if none could be paired, the other tensors.
  bool agrees() const noexcept { return first_in(outputs.empty() ? tensors : outputs) == nullptr; }

  /// Null if everything agrees.
  const ComparedTensor* first_departure() const noexcept {
    const ComparedTensor* inner = first_in(tensors);
    const ComparedTensor* output = first_in(outputs);
    return inner != nullptr && (output == nullptr || inner->position < output->position) ? inner : output;
  }

 private:
  static const ComparedTensor* first_in(const std::vector<ComparedTensor>& list) noexcept {
    for (const ComparedTensor& each : list) {
      if (!each.agrees()) return &each;
    }
    return nullptr;
  }
};

/// Runs two ONNX files on `inputs`, which are in host memory, and compares the tensors that they share. It fails if
/// there is none. Sequences are not compared.
///
/// An input takes the tensor of its name, converted if the two are of different floating-point types. Failing that it
/// keeps its default, or takes what the other file computes under its name, or else the next of `inputs` that it has
/// no other use for. So one file may be a cut or an extension of the other, or have other names for its inputs.
MINIRT_API Result<ModelComparison> compare_models(const std::string& model, const std::string& reference,
                                                  const std::vector<NamedTensor>& inputs,
                                                  const CompareOptions& options = {});

}  // namespace minirt
