// Rules for Pad.
#include <algorithm>
#include <limits>

#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

constexpr ListOperand kPads{"pads", 11};

bool are_all(const Integers& list, std::int64_t number) {
  return std::all_of(list.begin(), list.end(), [&](std::int64_t entry) { return entry == number; });
}

/// The number that a Pad adds, if it is in constant mode.
std::optional<double> fill_of(const Node& pad) {
  if (pad.attributes.get_string("mode", "constant") != "constant") return std::nullopt;
  if (pad.opset < 11) return pad.attributes.get_float("value", 0);
  return pad.input(2) != nullptr ? uniform_value(pad.input(2)) : 0.0;
}

/// For every axis the amount before it, and then for every axis the amount after it.
std::optional<Integers> pads_of_all_axes(const Node& pad) {
  std::optional<Integers> pads = kPads.read(pad);
  if (!pads || pad.input(3) == nullptr) return pads;
  const std::optional<Integers> axes = constant_integers(pad.input(3));
  const std::optional<int> rank = rank_of(pad.input(0));
  if (!rank || !sorted_axes(axes, rank) || pads->size() != 2 * axes->size()) return std::nullopt;
  Integers all(2 * static_cast<std::size_t>(*rank));
  for (std::size_t index = 0; index < axes->size(); ++index) {
    const std::int64_t axis = *from_front((*axes)[index], rank);
    all[axis] = (*pads)[index];
    all[*rank + axis] = (*pads)[axes->size() + index];
  }
  return all;
}

/// The `pads` with which a Conv or a pool can do the work of the Pad before it too, if that adds `fill` around the
/// spatial axes and takes nothing away.
std::optional<Integers> pads_including(const Node* pad, double fill, const Node& window) {
  if (pad == nullptr || fill_of(*pad) != fill) return std::nullopt;
  const std::string auto_pad = window.attributes.get_string("auto_pad", "NOTSET");
  const Integers added = pads_of_all_axes(*pad).value_or(Integers{});
  const std::size_t rank = added.size() / 2;
  if ((auto_pad != "NOTSET" && auto_pad != "VALID") || rank < 3 || added.size() % 2 != 0) return std::nullopt;
  Integers pads = auto_pad == "VALID" ? Integers{} : window.attributes.get_ints("pads");
  if (pads.empty()) pads.resize(2 * (rank - 2));
  if (pads.size() != 2 * (rank - 2)) return std::nullopt;
  auto next = pads.begin();
  for (std::size_t index = 0; index < added.size(); ++index) {
    const bool is_spatial = index % rank >= 2;
    if (is_spatial ? added[index] < 0 || *next < 0 : added[index] != 0) return std::nullopt;
    if (!is_spatial) continue;
    *next = ir::checked_add(*next, added[index]);
    ++next;
  }
  return pads;
}

void take_over_padding(Rewriter& graph, Node& window, const Node& pad, const Integers& pads) {
  window.attributes.erase("auto_pad");
  window.attributes.set({"pads", pads});
  graph.set_input(window, 0, pad.input(0));
}

/// Whether every window of a pool with these pads still holds a real element, and none is added or dropped.
bool windows_stay_the_same(const Node& pool, const Integers& pads) {
  const Integers kernel = pool.attributes.get_ints("kernel_shape");
  if (pads.size() != 2 * kernel.size() || pool.attributes.get_bool("ceil_mode", false)) return false;
  for (std::size_t index = 0; index < pads.size(); ++index) {
    if (pads[index] >= kernel[index % kernel.size()]) return false;
  }
  return are_all(pool.attributes.get_ints("dilations"), 1);
}

}  // namespace

// Before: Pad(x, zeros)    After: x
bool eliminate_nop_pad(Rewriter& graph, Node& pad) {
  const std::optional<Integers> pads = kPads.read(pad);
  return pads && !pads->empty() && are_all(*pads, 0) && graph.bypass(pad, pad.input(0));
}

// Before: Conv(Pad(x, p, value=0), pads=q)    After: Conv(x, pads=p+q)
bool fuse_pad_into_conv(Rewriter& graph, Node& conv) {
  const Node* pad = Rewriter::producer(conv.input(0), "Pad");
  const std::optional<Integers> pads = pads_including(pad, 0, conv);
  if (pads) take_over_padding(graph, conv, *pad, *pads);
  return pads.has_value();
}

// Before: AveragePool(Pad(x, p, value=0))     After: AveragePool(x, pads=p, count_include_pad=1)
// Before: MaxPool(Pad(x, p, value=-inf))      After: MaxPool(x, pads=p)
// Zeros would win against negative values, where the padding of a MaxPool never does.
bool fuse_pad_into_pool(Rewriter& graph, Node& pool) {
  const bool averages = pool.is("AveragePool");
  const Node* pad = Rewriter::producer(pool.input(0), "Pad");
  const std::optional<Integers> pads =
      pads_including(pad, averages ? 0 : -std::numeric_limits<double>::infinity(), pool);
  const bool gives_indices = pool.output(1) != nullptr;
  if (!pads || gives_indices || !windows_stay_the_same(pool, *pads)) return false;
  if (averages) {
    const bool has_uncounted_pads =
        !pool.attributes.get_bool("count_include_pad", false) && !are_all(pool.attributes.get_ints("pads"), 0);
    if (has_uncounted_pads || pool.opset < 7) return false;
    pool.attributes.set({"count_include_pad", 1});
  }
  take_over_padding(graph, pool, *pad, *pads);
  return true;
}

}  // namespace minirt::passes
