#include "ops/compound/attributes.h"

namespace minirt::runtime {
namespace {

constexpr std::size_t kTokenFloats = 5;

std::string layer_prefix(std::size_t layer) { return ir::text(layer, ":"); }

}  // namespace

std::vector<FormulaToken> read_formula(const Attributes& attributes) {
  const std::vector<float> code = attributes.get_floats("formula");
  std::vector<FormulaToken> tokens;
  for (std::size_t i = 0; i < code.size(); i += kTokenFloats) {
    tokens.push_back({static_cast<FormulaToken::Kind>(code[i]),
                      static_cast<kernels::BinaryOp>(code[i + 1]),
                      {static_cast<kernels::UnaryOp>(code[i + 2]), code[i + 3], code[i + 4]}});
  }
  return tokens;
}

void write_formula(Attributes& attributes, const std::vector<FormulaToken>& tokens) {
  std::vector<float> code;
  for (const auto& [kind, op, function] : tokens) {
    code.insert(code.end(), {static_cast<float>(kind), static_cast<float>(op), static_cast<float>(function.op),
                             function.alpha, function.beta});
  }
  attributes.set({"formula", std::move(code)});
}

std::vector<Attributes> read_layers(const Attributes& attributes) {
  std::vector<Attributes> layers(attributes.get_int("layers"));
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    const std::string prefix = layer_prefix(layer);
    for (ir::Attribute attribute : attributes) {
      if (!attribute.name.starts_with(prefix)) continue;
      attribute.name.erase(0, prefix.size());
      layers[layer].set(std::move(attribute));
    }
  }
  return layers;
}

void write_layers(Attributes& attributes, const std::vector<Attributes>& layers) {
  attributes.set({"layers", layers.size()});
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    for (ir::Attribute attribute : layers[layer]) {
      attribute.name.insert(0, layer_prefix(layer));
      attributes.set(std::move(attribute));
    }
  }
}

}  // namespace minirt::runtime
