// Which tensor goes to which input.
#include "support/inputs.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "images/image_file.h"
#include "minirt/tensor_file.hpp"
#include "support/adaptation.h"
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

/// One array of a file, or a picture, which is read once it is known which input it goes to.
struct Given {
  std::string path;
  std::string name;
  std::optional<Tensor> array;
};

std::vector<Given> contents_of(const std::string& path) {
  if (is_image_file(path)) return {{.path = path}};
  std::vector<Given> contents;
  for (const NamedTensor& named : unwrap(read_tensors(path))) contents.push_back({path, named.name, named.tensor});
  return contents;
}

/// The file's only array, or else the one of that name.
Given pick(const std::vector<Given>& contents, const std::string& name, const std::string& path) {
  const auto found = contents.size() == 1 ? contents.begin() : std::ranges::find(contents, name, &Given::name);
  if (found != contents.end()) return *found;
  fail(path + ": none of its " + counted(contents.size(), "array") + " is " + in_quotes(name));
}

/// What goes to each of Model::inputs().
std::vector<std::optional<Given>> assign(const Model& model, const std::vector<std::string>& arguments) {
  std::vector<std::optional<Given>> assigned(model.inputs().size());
  std::vector<Given> rest;
  for (const std::string& text : arguments) {
    const Argument argument = split_argument(model, text);
    const std::vector<Given> contents = contents_of(argument.path);
    if (!argument.input) {
      rest.insert(rest.end(), contents.begin(), contents.end());
      continue;
    }
    const std::string& name = model.inputs()[*argument.input].name;
    if (assigned[*argument.input]) fail("input " + in_quotes(name) + " is given twice");
    assigned[*argument.input] = pick(contents, name, argument.path);
  }

  std::vector<Given> in_order;
  for (Given& given : rest) {
    const std::optional<std::size_t> input = find_input(model, given.name);
    (input && !assigned[*input] ? assigned[*input].emplace() : in_order.emplace_back()) = std::move(given);
  }
  std::size_t next = 0;
  for (std::size_t i = 0; i < assigned.size() && next < in_order.size(); ++i) {
    if (!assigned[i] && !model.inputs()[i].has_default) assigned[i] = in_order[next++];
  }
  if (next == in_order.size()) return assigned;
  const Given& surplus = in_order[next];
  fail(
      counted(in_order.size() - next, "tensor") + " too many, from " +
      (surplus.name.empty() ? "" : in_quotes(surplus.name) + " in ") + surplus.path + " on; " + what_it_takes(model) +
      (has_extension(surplus.path, ".npz") ? "\nNAME=FILE takes one array of an .npz file, and leaves the rest." : ""));
}

/// Failures name the file.
Tensor tensor_for(const TensorInfo& input, const Given& given, const InputArguments& arguments) {
  try {
    if (!given.array) return arguments.image.read_tensor(given.path, input);
    return arguments.adapts ? adapted(*given.array, input) : *given.array;
  } catch (const Failure& failure) {
    const std::string_view message = failure.what();
    if (message.starts_with(given.path + ": ")) throw;
    fail(given.path + ": " + failure.what());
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

void InputArguments::declare(Options& options) {
  options.text("MODEL", "", model_path, "An ONNX file").required();
  options.list("INPUT", "", files, "FILE or NAME=FILE: .npy, .npz, TensorProto .pb, or a PNG or JPEG picture");
  image.declare(options);
}

Feeds InputArguments::read(const Model& model) const {
  Feeds feeds;
  bool has_image = writes_image;
  for (const std::optional<Given>& given : assign(model, files)) {
    has_image |= given && !given->array;
    feeds.push_back(given ? tensor_for(model.inputs()[feeds.size()], *given, *this) : Tensor());
  }
  if (image.are_given() && !has_image) {
    report("warning", "--mean, --std, --pixel-max, --bgr and --crop apply only to pictures, and no input is one");
  }
  return feeds;
}

Feeds InputArguments::read_or_make_up(const Model& model) const {
  Feeds feeds = read(model);
  for (const std::size_t i : open_inputs(model, feeds)) feeds[i] = made_up(model.inputs()[i]);
  return feeds;
}

void require_all_inputs(const Model& model, const Feeds& feeds) {
  const std::vector<std::size_t> open = open_inputs(model, feeds);
  if (!open.empty()) fail("no file was given for " + describe_inputs(model, open));
}

Session run_once(const Model& model, const SessionOptions& options, const Feeds& feeds) {
  Session session = unwrap(Session::create(model, options));
  feed(session, feeds);
  check(session.run());
  return session;
}

std::vector<NamedTensor> named_outputs(const Session& session) {
  std::vector<NamedTensor> outputs;
  for (const Tensor& tensor : session.outputs())
    outputs.push_back({session.model().outputs()[outputs.size()].name, tensor});
  return outputs;
}

void feed(Session& session, const Feeds& feeds) {
  for (std::size_t i = 0; i < feeds.size(); ++i) check(session.set_input(i, feeds[i]));
}

}  // namespace minirt::cli
