#include "sessions/running.h"

#include <algorithm>

#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

struct Carry {
  std::string output;
  std::string input;
};

/// Names may hold '=' too, so the model's outputs decide where to cut.
Carry parse_carry(const Model& model, const std::string& given) {
  for (const TensorInfo& output : model.outputs()) {
    if (given.starts_with(output.name + "=")) return {output.name, given.substr(output.name.size() + 1)};
  }
  const std::size_t equals = given.find('=');
  return {given.substr(0, equals), given.substr(equals + 1)};
}

}  // namespace

Inputs SessionRecipe::inputs_of(const Model& model, const std::vector<TensorInfo>& declared) const {
  Inputs inputs;
  for (const TensorInfo& info : declared) inputs.push_back({info});
  for (const std::string& given : carries) {
    const std::string name = parse_carry(model, given).input;
    const auto input = std::ranges::find(inputs, name, &Input::name);
    if (input == inputs.end()) fail("--carry " + printable(given) + ": there is no input " + in_quotes(name));
    if (input->is_carried) fail("--carry names input " + in_quotes(name) + " twice");
    input->is_carried = true;
  }
  return inputs;
}

Session SessionRecipe::open(const Model& model) const {
  Session session = unwrap(Session::create(model, options));
  for (const std::string& given : carries) {
    const Carry carry = parse_carry(model, given);
    check(session.carry(carry.output, carry.input));
  }
  return session;
}

Session SessionRecipe::run_once(const Model& model, const Feeds& feeds) const {
  Session session = open(model);
  feed(session, feeds);
  check(session.run());
  return session;
}

void feed(Session& session, const Feeds& feeds) {
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].sequence) check(session.set_sequence(i, *feeds[i].sequence));
    if (feeds[i].is_tensor()) check(session.set_input(i, feeds[i].tensor));
  }
}

Feed result_of(const Session& session, std::size_t output) {
  if (!session.model().outputs()[output].is_sequence || !session.has_output(output)) return {session.outputs()[output]};
  return {.sequence = unwrap(session.output_sequence(output))};
}

std::vector<NamedTensor> named_outputs(const Session& session) {
  std::vector<NamedTensor> outputs;
  for (std::size_t i = 0; i < session.outputs().size(); ++i) {
    const std::string& name = session.model().outputs()[i].name;
    const Feed result = result_of(session, i);
    if (result.is_tensor()) outputs.push_back({name, result.tensor});
    for (std::size_t k = 0; result.sequence && k < result.sequence->size(); ++k) {
      outputs.push_back({name + "." + std::to_string(k), (*result.sequence)[k]});
    }
  }
  return outputs;
}

}  // namespace minirt::cli
