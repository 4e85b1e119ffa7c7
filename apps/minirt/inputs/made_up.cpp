#include "inputs/made_up.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "tensors/tensors.h"
#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// What an open dimension seems to count.
enum class Role : std::uint8_t { Batch, Channels, Side, Volume, Length, Samples, Past };

std::vector<std::int64_t> usual_sizes(Role role) {
  switch (role) {
    case Role::Channels:
      return {3, 1, 4, 2};
    case Role::Side:
      return {224, 256, 320, 512, 640, 64, 32};
    case Role::Volume:
      return {64, 32, 16};
    case Role::Length:
      return {128, 64, 256, 512, 16, 1};
    case Role::Samples:
      return {16000, 512, 1024, 256, 48000, 1};
    case Role::Past:
      return {0, 1};
    case Role::Batch:
      break;
  }
  return {1};
}

bool mentions(const std::string& name, std::initializer_list<const char*> words) {
  const std::string text = lower_case(name);
  return std::ranges::any_of(words, [&](const char* word) { return text.find(word) != std::string::npos; });
}

std::string symbol_of(const TensorInfo& input, std::size_t axis) {
  return axis < input.dimension_names.size() ? input.dimension_names[axis] : "";
}

Role role_of(const TensorInfo& input, std::size_t axis) {
  const Shape& shape = *input.shape;
  const std::string symbol = symbol_of(input, axis);
  if (mentions(symbol, {"batch"})) return Role::Batch;
  // With an empty cache, a mask over "past + sequence" is as long as the sequence.
  if (mentions(symbol, {"past"}) && !mentions(symbol, {"+", "total"})) return Role::Past;
  if (mentions(symbol, {"height", "width"})) return Role::Side;
  if (mentions(symbol, {"channel"})) return Role::Channels;
  const bool is_named_length = mentions(symbol, {"seq", "len", "time", "frames", "tokens", "steps"});
  if (axis == 0 && shape.size() > 1 && !is_named_length) return Role::Batch;

  const bool is_one_row = std::all_of(shape.begin(), shape.end() - 1, [](std::int64_t dim) { return dim <= 2; });
  if (is_floating(input.dtype) && axis + 1 == shape.size() && shape.size() <= 3 && is_one_row &&
      (shape.size() < 3 || shape[1] > 0 || mentions(input.name, {"audio", "wav"}))) {
    return Role::Samples;
  }
  if (is_named_length || shape.size() < 3) return Role::Length;
  const auto is_channel_count = [](std::int64_t dim) { return dim == 1 || dim == 3 || dim == 4; };
  if (shape.size() == 3) return shape[0] == 3 || (shape[2] == 3 && shape[0] < 0) ? Role::Side : Role::Length;
  const bool has_channels_last = is_channel_count(shape.back()) && shape[2] < 0;
  if (axis == 1 && !has_channels_last) return Role::Channels;
  return shape.size() == 4 ? Role::Side : Role::Volume;
}

/// Floats are in [0, 1), where few functions give NaN. Wide integers are mostly indices, masks and counts, for all of
/// which 1 will do.
Tensor made_up(DType dtype, const Shape& shape) {
  Tensor tensor = unwrap(Tensor::zeros(dtype, shape));
  const bool is_byte = dtype == DType::UInt8 || dtype == DType::Int8;
  std::uint32_t state = 1;
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    state = (state * 1664525U) + 1013904223U;
    const Number integer = is_byte ? state >> 25U : 1;
    set_element(tensor, i, is_floating(dtype) ? (state >> 8U) * 0x1p-24 : integer);
  }
  return tensor;
}

/// A size for each role.
using Choice = std::map<Role, std::int64_t>;

class Inventor {
 public:
  Inventor(const Inputs& inputs, const Feeds& given) : inputs_(inputs), given_(given) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!given[i].has_value() && inputs[i].is_needed()) lacking_.push_back(i);
      for (std::size_t axis = 0; given[i].is_tensor() && axis < given[i].tensor.shape().size(); ++axis) {
        given_sizes_.emplace(symbol_of(inputs[i], axis), given[i].tensor.shape()[axis]);
      }
    }
    given_sizes_.erase("");
    for (const std::size_t i : lacking_) note_roles(inputs[i]);
  }

  /// Those nearest to the most usual sizes first.
  std::vector<Choice> choices() const {
    constexpr std::size_t kMostChoices = 48;
    std::multimap<std::size_t, Choice> ranked{{0, {}}};
    for (const Role role : roles_) {
      std::multimap<std::size_t, Choice> extended;
      for (auto [rank, choice] : ranked) {
        std::size_t distance = rank;
        for (const std::int64_t size : usual_sizes(role)) {
          choice[role] = size;
          extended.emplace(distance++, choice);
        }
      }
      ranked = std::move(extended);
    }
    std::vector<Choice> list;
    for (const auto& [rank, choice] : ranked) list.push_back(choice);
    list.resize(std::min(list.size(), kMostChoices));
    return list;
  }

  Feeds feeds(const Choice& choice) const {
    Feeds feeds = given_;
    for (const std::size_t i : lacking_) feeds[i].tensor = made_up(inputs_[i].dtype, shape_of(inputs_[i], choice));
    return feeds;
  }

  /// A line for each of the first few inputs that have an open size.
  std::vector<std::string> describe(const Choice& choice) const {
    constexpr std::size_t kMostLines = 6;
    std::vector<std::string> lines;
    for (const std::size_t i : lacking_) {
      const Shape shape = shape_of(inputs_[i], choice);
      if (shape == *inputs_[i].shape) continue;
      lines.push_back("input " + in_quotes(inputs_[i].name) + " " + format_type(inputs_[i]) + " is taken as " +
                      format_shape(shape));
    }
    if (lines.size() > kMostLines) {
      lines[kMostLines - 1] = "and likewise " + counted(lines.size() - kMostLines + 1, "more input");
      lines.resize(kMostLines);
    }
    return lines;
  }

 private:
  void note_roles(const TensorInfo& input) {
    if (input.is_sequence) fail("input " + in_quotes(input.name) + " is a sequence; give a file for it");
    if (!input.shape) fail("input " + in_quotes(input.name) + " has no declared shape; give a file for it, or --shape");
    for (std::size_t axis = 0; axis < input.shape->size(); ++axis) {
      const std::string symbol = symbol_of(input, axis);
      if ((*input.shape)[axis] >= 0 || given_sizes_.contains(symbol)) continue;
      const Role role = role_of(input, axis);
      roles_.insert(symbol.empty() ? role : symbol_roles_.emplace(symbol, role).first->second);
    }
  }

  Shape shape_of(const TensorInfo& input, const Choice& choice) const {
    Shape shape = *input.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      const std::string symbol = symbol_of(input, axis);
      const auto given = given_sizes_.find(symbol);
      shape[axis] = given != given_sizes_.end()
                        ? given->second
                        : choice.at(symbol.empty() ? role_of(input, axis) : symbol_roles_.at(symbol));
    }
    return shape;
  }

  const Inputs& inputs_;
  const Feeds& given_;
  std::vector<std::size_t> lacking_;
  /// Equal symbols get equal sizes, those of given tensors included.
  std::map<std::string, std::int64_t> given_sizes_;
  std::map<std::string, Role> symbol_roles_;
  std::set<Role> roles_;
};

}  // namespace

Feeds attempt_with_made_up(const Inputs& inputs, const Feeds& given, const Attempt& attempt) {
  const Inventor inventor(inputs, given);
  const std::vector<Choice> choices = inventor.choices();
  std::string first_failure;
  for (const Choice& choice : choices) {
    const std::vector<std::string> taken = inventor.describe(choice);
    try {
      Feeds feeds = inventor.feeds(choice);
      attempt(feeds);
      if (!taken.empty()) report("note", join(taken, "\n") + "; --shape sets other sizes");
      return feeds;
    } catch (const Failure& failure) {
      if (taken.empty()) throw;
      if (first_failure.empty()) first_failure = failure.what() + ("\nThat is when " + join(taken, ",\n"));
    }
  }
  fail(first_failure + (choices.size() > 1 ? ", and other usual sizes fail too" : "") +
       ".\nGive the sizes with --shape NAME=DIMS, or give input files.");
}

}  // namespace minirt::cli
