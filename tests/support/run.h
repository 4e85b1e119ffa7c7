// Runs graphs that are written as text (see graph_text.h) through the public API.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "ir/tensor.h"
#include "minirt/minirt.hpp"
#include "support/graph_text.h"
#include "support/numbers.h"

namespace minirt::test {

/// Tensor literals, as parse_tensor() reads them.
using Literals = std::vector<std::string_view>;
using Tensors = std::vector<ir::Tensor>;

/// These throw ir::Failure where the API returns an error.
Model load(ir::Model model, const ModelOptions& options = {});
Model load(std::string_view graph, const ModelOptions& options = {});
Tensors run(Session& session, const Tensors& inputs);
Tensors run(const Model& model, const Tensors& inputs, int threads = 1);

/// Unoptimized, on the plain loops.
ModelOptions reference_options();

/// Seeded, signed values for each input without a default. Open dimensions are 3.
Tensors random_inputs(const Model& model);

/// Empty, or how the type, the shape or the elements differ. Only floating-point elements get the tolerance.
std::string difference(const ir::Tensor& got, const ir::Tensor& expected, double tolerance = kTolerance);

/// Checks the outputs against known values on every back end, optimized and not, twice on each Session, and
/// after a bind from other shapes.
void check_outputs(std::string_view graph, const Literals& inputs, const Literals& expected,
                   double tolerance = kTolerance);

/// Checks that every back end, optimized and on one and three threads, agrees with reference_options() on random
/// inputs.
void check_against_reference(std::string_view graph, double tolerance = kTolerance);

/// Checks that loading or running fails with a message that holds `words`. No `inputs` means random ones.
void check_refused(std::string_view graph, std::string_view words, const Literals& inputs = {});

/// The operation of each step of a run on random inputs: "Copy Conv+Relu Copy".
std::string planned_operations(std::string_view graph, const ModelOptions& options = {});
/// The same for its kernel: "transpose_avx2 conv_direct_avx2 transpose_avx2".
std::string planned_kernels(std::string_view graph, const ModelOptions& options = {});

}  // namespace minirt::test
