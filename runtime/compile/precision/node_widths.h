// What the precision pass has decided for one node.
#pragma once

namespace minirt::runtime {

struct NodeWidths {
  /// For a heavy layer: whether it reads its factors as float16.
  bool multiplies_halves = false;
  bool writes_halves = false;
};

}  // namespace minirt::runtime
