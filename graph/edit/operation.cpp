#include "edit/operation.h"

#include <algorithm>
#include <cmath>

#include "edit/references.h"
#include "edit/refusal.h"
#include "edit/types.h"
#include "ir/dtype.h"

namespace minirt::edit {
namespace {

DType dtype_of(const ResolvedOperand& operand) {
  if (operand.constant) return operand.constant->dtype();
  return operand.value != nullptr ? type_of(*operand.value).dtype : DType::Undefined;
}

/// Floating-point types may round, but not overflow. Gives the first number that `dtype` cannot hold, if any.
std::variant<ir::Tensor, double> converted(const ir::Tensor& constant, DType dtype) {
  if (constant.dtype() == dtype) return constant;
  const std::vector<double> numbers = constant.to_doubles();
  const bool stays_whole = !ir::kFloats.contains(constant.dtype()) && !ir::kFloats.contains(dtype);
  ir::Tensor result = stays_whole ? ir::Tensor::from_integers(dtype, constant.shape(), constant.to_integers())
                                  : ir::Tensor::from_doubles(dtype, constant.shape(), numbers);
  const std::vector<double> held = result.to_doubles();
  for (std::size_t i = 0; i < held.size(); ++i) {
    // These are held in bytes, which take more than a file's bits do.
    if (ir::kSmallIntegers.contains(dtype) &&
        (held[i] < ir::least_value(dtype) || held[i] > ir::greatest_value(dtype))) {
      return numbers[i];
    }
    if (ir::kFloats.contains(dtype) ? std::isfinite(numbers[i]) != std::isfinite(held[i]) : held[i] != numbers[i]) {
      return numbers[i];
    }
  }
  return result;
}

class ConstantFitter {
 public:
  ConstantFitter(const std::vector<ResolvedOperand>& inputs, const Signature& signature)
      : inputs_(inputs), signature_(signature) {}

  ir::Tensor fitted(std::size_t index) const {
    const ResolvedOperand& operand = inputs_[index];
    const Parameter* parameter = parameter_at(signature_.inputs(), index);
    const DType dtype = parameter != nullptr ? type_for(*parameter, operand) : type_for_custom(index);
    const std::string role =
        parameter != nullptr ? ir::text("input '", parameter->name, "' of ", signature_.op_type()) : "the first input";
    if (dtype == DType::Undefined) {
      refuse("a number takes the type of ", role, ", which is not known here; give a tensor instead");
    }
    const ir::Tensor tensor = as_type(*operand.constant, dtype, role);
    const bool takes_rank = parameter != nullptr && parameter->rank >= 0 && tensor.size() == 1;
    return takes_rank ? tensor.reshaped(ir::Shape::filled(parameter->rank, 1)) : tensor;
  }

 private:
  DType type_for_custom(std::size_t index) const {
    if (!inputs_[index].is_number || !signature_.is_custom()) return inputs_[index].constant->dtype();
    return inputs_.front().is_number ? DType::Undefined : dtype_of(inputs_.front());
  }

  /// The inputs that must have the type of `parameter`.
  std::vector<const ResolvedOperand*> peers_of(const Parameter& parameter, const ResolvedOperand& operand) const {
    if (parameter.may_differ) return {&operand};
    std::vector<const ResolvedOperand*> peers;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Parameter* other = parameter_at(signature_.inputs(), i);
      const bool is_given = inputs_[i].value != nullptr || inputs_[i].constant;
      if (is_given && other != nullptr && other->variable == parameter.variable) peers.push_back(&inputs_[i]);
    }
    return peers;
  }

  DType type_for(const Parameter& parameter, const ResolvedOperand& operand) const {
    std::vector<const ResolvedOperand*> peers = peers_of(parameter, operand);
    for (const ResolvedOperand* peer : peers) {
      if (peer->value != nullptr && dtype_of(*peer) != DType::Undefined) return dtype_of(*peer);
    }
    const bool has_unknown_peer = std::erase_if(peers, [](const ResolvedOperand* peer) { return !peer->constant; }) > 0;
    if (has_unknown_peer && operand.is_number) return DType::Undefined;

    std::vector<DType> wishes;
    for (const ResolvedOperand* peer : peers) {
      if (!peer->is_number) wishes.push_back(peer->constant->dtype());
    }
    // An exponent, a scale or a ratio is best of the data's type.
    if (inputs_.front().value != nullptr && ir::kFloats.contains(dtype_of(inputs_.front()))) {
      wishes.push_back(dtype_of(inputs_.front()));
    }
    const bool is_real =
        std::ranges::any_of(peers, [](const ResolvedOperand* peer) { return ir::kFloats.contains(dtype_of(*peer)); });
    wishes.insert(wishes.end(), {is_real ? DType::Float32 : DType::Int64, DType::Int64, DType::Float32, DType::UInt8,
                                 DType::Int8, DType::Int32, DType::Float16, DType::Float64, DType::Bool});
    std::erase_if(wishes, [&](DType dtype) { return !parameter.types.contains(dtype); });
    const auto holds_all = [&](DType dtype) {
      return std::ranges::all_of(peers, [&](const ResolvedOperand* peer) {
        return std::holds_alternative<ir::Tensor>(converted(*peer->constant, dtype));
      });
    };
    const auto found = std::ranges::find_if(wishes, holds_all);
    if (found != wishes.end()) return *found;
    return wishes.empty() ? operand.constant->dtype() : wishes.front();
  }

  const std::vector<ResolvedOperand>& inputs_;
  const Signature& signature_;
};

/// A list that is not wanted is omitted where it is optional, and empty where it is not, as in a Resize at opset 11.
void spell_absence(std::vector<ResolvedOperand>& inputs, const Signature& signature) {
  for (std::size_t i = 1; i < std::min(inputs.size(), signature.inputs().size()); ++i) {
    const bool is_empty = inputs[i].constant && inputs[i].constant->size() == 0;
    const bool is_omitted = inputs[i].value == nullptr && !inputs[i].constant;
    const Parameter& parameter = signature.inputs()[i];
    const bool is_resize = signature.op_type() == "Resize";
    if (parameter.is_optional && is_empty && (is_resize || parameter.rank == 1)) inputs[i] = {};
    if (!parameter.is_optional && is_omitted && is_resize) inputs[i].constant = ir::Tensor(DType::Float32, {0});
  }
}

}  // namespace

bool is_constant(const ir::Value& value) {
  return value.initializer || (value.producer() != nullptr && value.producer()->is("Constant"));
}

ir::Tensor as_type(const ir::Tensor& constant, DType dtype, const std::string& role) {
  const std::variant<ir::Tensor, double> result = converted(constant, dtype);
  if (const double* misfit = std::get_if<double>(&result)) {
    refuse("the type of ", role, ", ", dtype, ", cannot hold ", *misfit);
  }
  return std::get<ir::Tensor>(result);
}

ResolvedOperand resolve(const Operand& operand, ir::Graph& scope) {
  if (const auto* name = std::get_if<std::string>(&operand)) {
    return {name->empty() ? nullptr : &find_visible_tensor(scope, *name)};
  }
  if (const auto* tensor = std::get_if<ir::Tensor>(&operand)) return {.constant = *tensor};
  const auto* integer = std::get_if<std::int64_t>(&operand);
  return {.constant = integer != nullptr ? ir::Tensor::from_integers(DType::Int64, {}, {integer, 1})
                                         : ir::Tensor::scalar(DType::Float64, std::get<double>(operand)),
          .is_number = true};
}

void fit_constants(std::vector<ResolvedOperand>& inputs, const Signature& signature) {
  spell_absence(inputs, signature);
  const std::vector<ResolvedOperand> given = inputs;
  const ConstantFitter fitter(given, signature);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].constant) inputs[i].constant = fitter.fitted(i);
  }
}

}  // namespace minirt::edit
