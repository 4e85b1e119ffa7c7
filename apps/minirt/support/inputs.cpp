// Which tensor goes to which input.
#include "support/inputs.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "minirt/tensor_file.hpp"
#include "support/failure.h"
#include "support/paths.h"
#include "support/tensors.h"
#include "support/text.h"

namespace minirt::cli {
namespace {

bool is_fed(const Tensor& tensor) { return tensor.dtype() != DType::Undefined; }

std::optional<std::size_t> find_input(const Model& model, const std::string& name) {
  const auto found = std::ranges::find(model.inputs(), name, &TensorInfo::name);
  return found == model.inputs().end() ? std::nullopt : std::optional<std::size_t>(found - model.inputs().begin());
}

/// The inputs that have neither a tensor nor a default.
std::vector<std::size_t> open_inputs(const Model& model, const Feeds& feeds) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (!is_fed(feeds[i]) && !model.inputs()[i].has_default) open.push_back(i);
  }
  return open;
}

std::string describe_inputs(const Model& model, const std::vector<std::size_t>& indices) {
  std::vector<std::string> items;
  items.reserve(indices.size());
  for (const std::size_t i : indices) {
    items.push_back(in_quotes(model.inputs()[i].name) + " " + format_type(model.inputs()[i]));
  }
  return items.empty() ? "no input" : join(items, ", ");
}

std::string what_it_takes(const Model& model) {
  return "the model takes " + describe_inputs(model, open_inputs(model, Feeds(model.inputs().size())));
}

struct Argument {
  std::optional<std::size_t> input;
  std::string path;
};

/// Names and paths may both hold '=', so the model's inputs and the files that exist decide.
Argument split_argument(const Model& model, const std::string& argument) {
  std::optional<std::string> unknown_name;
  for (std::size_t at = argument.find('='); at != std::string::npos; at = argument.find('=', at + 1)) {
    const Argument named{find_input(model, argument.substr(0, at)), argument.substr(at + 1)};
    if (named.input && path_exists(named.path)) return named;
    if (path_exists(named.path)) unknown_name = argument.substr(0, at);
  }
  if (path_exists(argument)) return {.path = argument};
  if (unknown_name) fail("there is no input " + in_quotes(*unknown_name) + "; " + what_it_takes(model));
  const std::size_t at = argument.find('=');
  return {.path = at != std::string::npos && find_input(model, argument.substr(0, at)) ? argument.substr(at + 1)
                                                                                       : argument};
}

/// The file's only tensor, or else the one of that name.
Tensor pick_tensor(const std::vector<NamedTensor>& tensors, const std::string& name, const std::string& path) {
  const auto found = tensors.size() == 1 ? tensors.begin() : std::ranges::find(tensors, name, &NamedTensor::name);
  if (found == tensors.end())
    fail(path + ": none of its " + counted(tensors.size(), "array") + " is " + in_quotes(name));
  return found->tensor;
}

Tensor converted(const Tensor& tensor, const TensorInfo& input) {
  Tensor result = unwrap(Tensor::zeros(input.dtype, tensor.shape()));
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    const Number value = element(tensor, i);
    if (!set_element(result, i, value) || (!is_floating(tensor.dtype()) && element(result, i) != value)) {
      fail(format("input %s is %s, which cannot hold the value %s of the %s tensor given",
                  in_quotes(input.name).c_str(), dtype_name(input.dtype), format_element(tensor, i, 9).c_str(),
                  dtype_name(tensor.dtype())));
    }
  }
  return result;
}

bool fits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](std::int64_t dim, std::int64_t want) { return want < 0 || dim == want; });
}

void adapt(const TensorInfo& input, Tensor& tensor) {
  const std::string given = format_type(tensor);
  if (tensor.dtype() != input.dtype && dtype_size(input.dtype) != 0) tensor = converted(tensor, input);
  Shape batched = tensor.shape();
  batched.insert(batched.begin(), 1);
  if (input.shape && fits(batched, *input.shape)) {
    tensor = unwrap(Tensor::copy_of(tensor.dtype(), batched, tensor.raw_data()));
  }
  if (format_type(tensor) != given) {
    report("note",
           "input " + in_quotes(input.name) + " was given as " + given + ", and is fed as " + format_type(tensor));
  }
}

/// Floats are in [0, 1), where few functions give NaN. Wide integers are mostly indices, masks and counts, for all of
/// which 1 will do.
Tensor made_up(const TensorInfo& input) {
  if (!input.shape) fail("input " + in_quotes(input.name) + " has no declared shape; give a file for it, or --shape");
  Shape shape = *input.shape;
  std::ranges::replace_if(shape, [](std::int64_t dim) { return dim < 0; }, 1);
  if (shape != *input.shape) {
    report("note", "input " + in_quotes(input.name) + " " + format_type(input) + " is taken as " + format_shape(shape) +
                       "; --shape sets other sizes");
  }
  Tensor tensor = unwrap(Tensor::zeros(input.dtype, shape));
  const bool is_byte = input.dtype == DType::UInt8 || input.dtype == DType::Int8;
  std::uint32_t state = 1;
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    state = (state * 1664525U) + 1013904223U;
    const Number integer = is_byte ? state >> 25U : 1;
    set_element(tensor, i, is_floating(input.dtype) ? (state >> 8U) * 0x1p-24 : integer);
  }
  return tensor;
}

}  // namespace

void declare_model_and_inputs(Options& options, std::string& model_path, std::vector<std::string>& input_arguments) {
  options.text("MODEL", "", model_path, "An ONNX file").required();
  options.list("INPUT", "", input_arguments, "FILE or NAME=FILE, in .npy, .npz or TensorProto .pb format");
}

Feeds read_inputs(const Model& model, const std::vector<std::string>& arguments) {
  Feeds feeds(model.inputs().size());
  std::vector<NamedTensor> unassigned;
  for (const std::string& text : arguments) {
    const Argument argument = split_argument(model, text);
    const std::vector<NamedTensor> tensors = unwrap(read_tensors(argument.path));
    if (!argument.input) {
      unassigned.insert(unassigned.end(), tensors.begin(), tensors.end());
      continue;
    }
    const std::string& name = model.inputs()[*argument.input].name;
    if (is_fed(feeds[*argument.input])) fail("input " + in_quotes(name) + " is given twice");
    feeds[*argument.input] = pick_tensor(tensors, name, argument.path);
  }

  std::vector<Tensor> in_order;
  for (NamedTensor& named : unassigned) {
    const std::optional<std::size_t> input = find_input(model, named.name);
    (input && !is_fed(feeds[*input]) ? feeds[*input] : in_order.emplace_back()) = std::move(named.tensor);
  }
  const std::vector<std::size_t> open = open_inputs(model, feeds);
  if (in_order.size() > open.size()) {
    fail(counted(in_order.size() - open.size(), "tensor") + " too many; " + what_it_takes(model));
  }
  for (std::size_t i = 0; i < in_order.size(); ++i) feeds[open[i]] = in_order[i];
  return feeds;
}

void adapt_inputs(const Model& model, Feeds& feeds) {
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (is_fed(feeds[i])) adapt(model.inputs()[i], feeds[i]);
  }
}

void require_all_inputs(const Model& model, const Feeds& feeds) {
  const std::vector<std::size_t> open = open_inputs(model, feeds);
  if (!open.empty()) fail("no file was given for " + describe_inputs(model, open));
}

void make_up_inputs(const Model& model, Feeds& feeds) {
  for (const std::size_t i : open_inputs(model, feeds)) feeds[i] = made_up(model.inputs()[i]);
}

void feed(Session& session, const Feeds& feeds) {
  for (std::size_t i = 0; i < feeds.size(); ++i) check(session.set_input(i, feeds[i]));
}

}  // namespace minirt::cli
