// Rules for operators that work element by element.
#include "ir/dtype.h"
#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

/// Whether `wide` holds every value of `narrow`, and converts onwards as `narrow` would. Integers wrap where floats
/// do not, so a detour from one family through the other does not count.
bool is_lossless_detour(DType narrow, DType wide) {
  if (!ir::kAllTypes.contains(narrow) || !ir::kAllTypes.contains(wide)) return false;
  if (narrow == DType::Bool) return true;
  if (ir::kFloats.contains(narrow)) return ir::kFloats.contains(wide) && dtype_size(wide) > dtype_size(narrow);
  const bool keeps_sign = ir::kSignedIntegers.contains(wide) || ir::kUnsignedIntegers.contains(narrow);
  return ir::kIntegers.contains(wide) && keeps_sign && dtype_size(wide) > dtype_size(narrow);
}

struct Bound {
  Value* data;
  Value* limit;
  double number;
};

/// The parts of Min or Max of a tensor and one constant number that leaves its shape alone.
std::optional<Bound> bound_of(const Node& node) {
  if (node.inputs().size() != 2) return std::nullopt;
  for (const int side : {1, 0}) {
    const ir::Tensor* limit = Rewriter::constant(node.input(side));
    if (limit != nullptr && limit->size() == 1 && keeps_shape(node.input(1 - side), node.input(side))) {
      return Bound{node.input(1 - side), node.input(side), limit->to_double()};
    }
  }
  return std::nullopt;
}

Value* as_scalar(Rewriter& graph, Value* value) {
  const ir::Tensor& tensor = *Rewriter::constant(value);
  return tensor.rank() == 0 ? value : graph.add_constant(tensor.reshaped({}), value->name + "_scalar");
}

}  // namespace

bool eliminate_identity(Rewriter& graph, Node& identity) { return graph.bypass(identity, identity.input(0)); }

// Before: Dropout(x) outside training, its mask unused    After: x
bool eliminate_nop_dropout(Rewriter& graph, Node& dropout) {
  const bool may_train = dropout.opset < 7 ? !dropout.attributes.get_bool("is_test", false)
                                           : dropout.input(2) != nullptr && uniform_value(dropout.input(2)) != 0.0;
  return !may_train && graph.bypass(dropout, dropout.input(0));
}

// Before: Cast(x, to=the type of x)    After: x
bool eliminate_nop_cast(Rewriter& graph, Node& cast) {
  const DType dtype = dtype_of(cast.input(0));
  return ir::kAllTypes.contains(dtype) && dtype == dtype_of(cast.output()) && graph.bypass(cast, cast.input(0));
}

// Before: CastLike(x, y)    After: Cast(x, to=the type of y), which folds although y is not constant
bool replace_castlike_with_cast(Rewriter& graph, Node& cast) {
  const DType target = dtype_of(cast.input(1));
  if (!ir::kAllTypes.contains(target)) return false;
  graph.replace(cast, "Cast", {cast.input(0)}, {{"to", static_cast<int>(target)}});
  return true;
}

// Before: Cast(Cast(x, to=a wider type), to=t)    After: Cast(x, to=t)
bool fuse_consecutive_casts(Rewriter& graph, Node& cast) {
  const Node* first = Rewriter::producer(cast.input(0), "Cast");
  if (first == nullptr || !ir::kAllTypes.contains(dtype_of(cast.output())) ||
      !is_lossless_detour(dtype_of(first->input(0)), dtype_of(first->output()))) {
    return false;
  }
  graph.set_input(cast, 0, first->input(0));
  return true;
}

// Before: x*1, x+0, x-0, x/1, x^1, x and true, x or false    After: x
bool eliminate_unit_operand(Rewriter& graph, Node& node) {
  if (node.opset < kNumpyBroadcasting) return false;
  const double unit = node.is("Add") || node.is("Sub") || node.is("Or") ? 0 : 1;
  const bool commutes = !node.is("Sub") && !node.is("Div") && !node.is("Pow");
  const auto drop = [&](std::size_t side) {
    Value* other = node.input(1 - side);
    return uniform_value(node.input(side)) == unit && keeps_shape(other, node.input(side)) && graph.bypass(node, other);
  };
  return drop(1) || (commutes && drop(0));
}

// Before: Relu(Relu(x)), and the like    After: Relu(x)
bool eliminate_repeated_function(Rewriter& graph, Node& node) {
  return Rewriter::producer(node.input(0), node.op_type) != nullptr && graph.bypass(node, node.input(0));
}

// Before: Log(Softmax(x, axis))    After: LogSoftmax(x, axis)
bool fuse_consecutive_log_softmax(Rewriter& graph, Node& log) {
  const Node* softmax = Rewriter::sole_producer(log.input(0), "Softmax");
  if (softmax == nullptr || graph.exactness().matters_for(log.output())) return false;
  graph.absorb(log, *softmax);
  log.op_type = "LogSoftmax";
  return true;
}

// Before: Min(Max(x, low), high) or Max(Min(x, high), low), with low < high    After: Clip(x, low, high)
bool fuse_min_max_into_clip(Rewriter& graph, Node& outer) {
  const std::optional<Bound> last = bound_of(outer);
  const Node* inner = last ? Rewriter::sole_producer(last->data, outer.is("Min") ? "Max" : "Min") : nullptr;
  const std::optional<Bound> first = inner != nullptr ? bound_of(*inner) : std::nullopt;
  if (!first) return false;
  const Bound& low = outer.is("Min") ? *first : *last;
  const Bound& high = outer.is("Min") ? *last : *first;
  const bool is_ordered = low.number < high.number;  // And neither is NaN.
  // Until opset 12, runtimes clip only float32.
  if (!is_ordered || (outer.opset < 12 && dtype_of(low.limit) != DType::Float32)) return false;
  if (outer.opset < 11) {
    graph.replace(outer, "Clip", {first->data},
                  {{"min", static_cast<float>(low.number)}, {"max", static_cast<float>(high.number)}});
  } else {
    graph.replace(outer, "Clip", {first->data, as_scalar(graph, low.limit), as_scalar(graph, high.limit)});
  }
  return true;
}

// Before: Where(Not(c), a, b)    After: Where(c, b, a)
bool rewrite_where(Rewriter& graph, Node& where) {
  const Node* negation = Rewriter::producer(where.input(0), "Not");
  if (negation == nullptr) return false;
  graph.replace(where, "Where", {negation->input(0), where.input(2), where.input(1)});
  return true;
}

// Before: ArgMax(Exp(x)), and the like    After: ArgMax(x)
// Rounding makes ties that x does not have, so this runs only on request.
bool eliminate_nop_monotone_argmax(Rewriter& graph, Node& argmax) {
  const Node* function = argmax.input(0) != nullptr ? argmax.input(0)->producer() : nullptr;
  if (function == nullptr) return false;
  if (function->is("Softmax") || function->is("LogSoftmax")) {
    const std::int64_t axis = function->attributes.get_int("axis", function->opset < 13 ? 1 : -1);
    if (!is_same_axis(axis, argmax.attributes.get_int("axis", 0), rank_of(argmax.input(0)))) return false;
  } else if (!function->is("Exp") && !function->is("Log") && !function->is("Sqrt")) {
    return false;
  }
  graph.set_input(argmax, 0, function->input(0));
  return true;
}

// Before: Add(constant, x)    After: Add(x, constant)
bool adjust_add(Rewriter& graph, Node& add) {
  if (add.opset < kNumpyBroadcasting || Rewriter::constant(add.input(0)) == nullptr ||
      Rewriter::constant(add.input(1)) != nullptr) {
    return false;
  }
  graph.replace(add, "Add", {add.input(1), add.input(0)});
  return true;
}

}  // namespace minirt::passes
