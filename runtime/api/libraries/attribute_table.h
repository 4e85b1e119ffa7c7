// Attributes as the C interface shows them.
#pragma once

#include <list>
#include <span>
#include <vector>

#include "core/ir_names.h"
#include "minirt/plugin.h"

namespace minirt::runtime {

/// It points into `tensor`.
minirt_tensor c_view(const Tensor& tensor);

/// It points into the attributes. Kinds that the C interface lacks are left out.
class AttributeTable {
 public:
  explicit AttributeTable(const Attributes& attributes);

  std::span<const minirt_attribute> rows() const { return rows_; }

 private:
  /// The values that the IR does not hold in the form of the C interface.
  struct Converted {
    std::vector<float> floats;
    std::vector<minirt_string> strings;
    std::vector<minirt_tensor> tensors;
  };

  void add(const ir::Attribute& attribute, minirt_attribute_type type, bool is_list);

  std::vector<minirt_attribute> rows_;
  std::list<Converted> converted_;
};

}  // namespace minirt::runtime
