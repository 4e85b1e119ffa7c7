#include "ir/model.h"

#include "ir/copier.h"

namespace minirt::ir {

int Model::opset(std::string_view domain) const {
  for (const OpsetImport& entry : opsets) {
    if (entry.domain == domain) return entry.version;
  }
  return 0;
}

Model Model::clone() const {
  Model copy{.ir_version = ir_version,
             .opsets = opsets,
             .graph = GraphCopier::clone(*graph),
             .carried = carried,
             .has_external_data = has_external_data};
  for (const Function& function : functions) {
    copy.functions.push_back({function.domain, function.name, function.overload, function.opsets,
                              function.attribute_names, function.attribute_defaults, GraphCopier::clone(*function.body),
                              function.carried});
  }
  return copy;
}

}  // namespace minirt::ir
