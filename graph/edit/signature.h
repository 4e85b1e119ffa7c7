// Which attributes a standard operator has, so that an edit cannot write one that other runtimes refuse or ignore.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/attributes.h"

namespace minirt::edit {

class Signature {
 public:
  /// Any operator that is not standard is taken for a custom one, which accepts every attribute. Fails for a standard
  /// one that `opset` does not have, or that is written in the wrong letter case.
  Signature(std::string_view domain, std::string_view op_type, int opset);

  bool is_custom() const { return is_custom_; }
  /// Whether `attribute` is one of the operator's, and of the right kind.
  bool accepts(const ir::Attribute& attribute) const;
  /// Converts `attribute` to the kind that the operator takes, or else to that of `old`, which may be null. Fails if
  /// the operator has no such attribute, or takes a kind that this cannot become.
  ir::Attribute conform(ir::Attribute attribute, const ir::Attribute* old) const;

 private:
  struct Entry {
    std::string_view name;
    ir::AttributeKind kind;
  };

  void read_entries(std::string_view words);
  const Entry* find(std::string_view name) const;

  std::string description_;
  bool is_custom_ = true;
  std::vector<Entry> entries_;
};

}  // namespace minirt::edit
