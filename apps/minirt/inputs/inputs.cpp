// Which tensor goes to which input.
#include "inputs/inputs.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "files/paths.h"
#include "images/image_file.h"
#include "minirt/tensor_file.hpp"
#include "tensors/adaptation.h"
#include "tensors/tensors.h"
#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

using Inputs = std::vector<TensorInfo>;

bool is_fed(const Tensor& tensor) { return tensor.dtype() != DType::Undefined; }

std::optional<std::size_t> find_input(const Inputs& inputs, const std::string& name) {
  const auto found = std::ranges::find(inputs, name, &TensorInfo::name);
  return found == inputs.end() ? std::nullopt : std::optional<std::size_t>(found - inputs.begin());
}

/// The inputs that have neither a tensor nor a default.
std::vector<std::size_t> open_inputs(const Inputs& inputs, const Feeds& feeds) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (!is_fed(feeds[i]) && !inputs[i].has_default) open.push_back(i);
  }
  return open;
}

std::string describe_inputs(const Inputs& inputs, const std::vector<std::size_t>& indices) {
  std::vector<std::string> items;
  items.reserve(indices.size());
  for (const std::size_t i : indices) {
    items.push_back(in_quotes(inputs[i].name) + " " + format_type(inputs[i]));
  }
  return items.empty() ? "no input" : join(items, ", ");
}

std::string what_it_takes(const Inputs& inputs) {
  return "the model takes " + describe_inputs(inputs, open_inputs(inputs, Feeds(inputs.size())));
}

struct Argument {
  std::optional<std::size_t> input;
  std::string path;
};

/// Names and paths may both hold '=', so the model's inputs and the files that exist decide.
Argument split_argument(const Inputs& inputs, const std::string& argument) {
  std::optional<std::string> unknown_name;
  for (std::size_t at = argument.find('='); at != std::string::npos; at = argument.find('=', at + 1)) {
    const Argument named{find_input(inputs, argument.substr(0, at)), argument.substr(at + 1)};
    if (named.input && path_exists(named.path)) return named;
    if (path_exists(named.path)) unknown_name = argument.substr(0, at);
  }
  if (path_exists(argument)) return {.path = argument};
  if (unknown_name) fail("there is no input " + in_quotes(*unknown_name) + "; " + what_it_takes(inputs));
  const std::size_t at = argument.find('=');
  return {.path = at != std::string::npos && find_input(inputs, argument.substr(0, at)) ? argument.substr(at + 1)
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

/// What goes to each of `inputs`, of which only `needed` must be given.
std::vector<std::optional<Given>> assign(const Inputs& inputs, const Inputs& needed,
                                         const std::vector<std::string>& arguments) {
  std::vector<std::optional<Given>> assigned(inputs.size());
  std::vector<Given> rest;
  for (const std::string& text : arguments) {
    const Argument argument = split_argument(inputs, text);
    const std::vector<Given> contents = contents_of(argument.path);
    if (!argument.input) {
      rest.insert(rest.end(), contents.begin(), contents.end());
      continue;
    }
    const std::string& name = inputs[*argument.input].name;
    if (assigned[*argument.input]) fail("input " + in_quotes(name) + " is given twice");
    assigned[*argument.input] = pick(contents, name, argument.path);
  }

  std::vector<Given> in_order;
  for (Given& given : rest) {
    const std::optional<std::size_t> input = find_input(inputs, given.name);
    (input && !assigned[*input] ? assigned[*input].emplace() : in_order.emplace_back()) = std::move(given);
  }
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!assigned[i] && !inputs[i].has_default) open.push_back(i);
  }
  const auto is_spare = [&](std::size_t i) { return !find_input(needed, inputs[i].name); };
  if (in_order.size() + std::ranges::count_if(open, is_spare) <= open.size()) std::erase_if(open, is_spare);
  std::size_t next = 0;
  for (; next < std::min(open.size(), in_order.size()); ++next) assigned[open[next]] = in_order[next];
  if (next == in_order.size()) return assigned;
  const Given& surplus = in_order[next];
  fail(
      counted(in_order.size() - next, "tensor") + " too many, from " +
      (surplus.name.empty() ? "" : in_quotes(surplus.name) + " in ") + surplus.path + " on; " + what_it_takes(inputs) +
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

}  // namespace

void InputArguments::declare(Options& options) {
  options.text("MODEL", "", model_path, "An ONNX file").required();
  options.list("INPUT", "", files, "FILE or NAME=FILE: .npy, .npz, TensorProto .pb, or a PNG or JPEG picture");
  image.declare(options);
}

Feeds InputArguments::read(const Model& model) const { return read(model, model.inputs()); }

Feeds InputArguments::read(const Model& part, const std::vector<TensorInfo>& whole) const {
  const std::vector<std::optional<Given>> assigned = assign(whole, part.inputs(), files);
  Feeds feeds;
  bool has_image = writes_image;
  for (const TensorInfo& input : part.inputs()) {
    const std::optional<Given>& given = assigned[*find_input(whole, input.name)];
    has_image |= given && !given->array;
    feeds.push_back(given ? tensor_for(input, *given, *this) : Tensor());
  }
  if (image.are_given() && !has_image) {
    report("warning", "--mean, --std, --pixel-max, --bgr and --crop apply only to pictures, and no input is one");
  }
  return feeds;
}

Feeds InputArguments::read_or_make_up(const Model& model, const Attempt& attempt) const {
  return attempt_with_made_up(model.inputs(), read(model), attempt);
}

void require_all_inputs(const Model& model, const Feeds& feeds) {
  const std::vector<std::size_t> open = open_inputs(model.inputs(), feeds);
  if (!open.empty()) fail("no file was given for " + describe_inputs(model.inputs(), open));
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
