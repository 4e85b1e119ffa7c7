// Checks operator tables, and finds the one for a node.
#include "api/libraries/custom_operators.h"

#include <algorithm>
#include <string>
#include <vector>

#include "api/libraries/custom_operator.h"
#include "api/libraries/plugin_library.h"
#include "ops/registry.h"

namespace minirt::runtime {
namespace {

struct Registration {
  std::shared_ptr<const minirt_operator> table;
  /// A library's path, for messages.
  std::string origin;

  std::string_view name() const { return table->name; }
  std::string_view domain() const {
    const std::string_view given = table->domain != nullptr ? table->domain : "";
    return given == "ai.onnx" ? "" : given;
  }
  std::string full_name() const { return ir::text(domain(), domain().empty() ? "" : "::", name()); }
  Interval opsets() const { return limits(table->first_opset, table->last_opset); }
  bool serves(int opset) const { return opsets().least <= opset && opset <= opsets().most; }
};

void check_table(const minirt_operator* table) {
  if (table == nullptr) fail(ErrorCode::Plugin, "an operator is null");
  check_abi_version(table->abi_version);
  if (table->name == nullptr || *table->name == '\0') fail(ErrorCode::Plugin, "an operator has no name");
  if (table->run == nullptr) fail(ErrorCode::Plugin, "operator ", table->name, " has no run function");
  for (const Interval range :
       {limits(table->first_opset, table->last_opset), limits(table->min_inputs, table->max_inputs),
        limits(table->min_outputs, table->max_outputs)}) {
    if (range.least < 0 || range.most < range.least) {
      fail(ErrorCode::Plugin, "operator ", table->name, " has the impossible range ", range.least, " to ", range.most,
           " for its opsets, inputs or outputs");
    }
  }
}

class Registrations final : public CustomOperators {
 public:
  void add(std::shared_ptr<const minirt_operator> table, const std::string& origin) {
    check_table(table.get());
    Registration added{std::move(table), origin};
    for (const Registration& other : list_) {
      const int common_opset = std::max(other.opsets().least, added.opsets().least);
      if (other.full_name() == added.full_name() && other.serves(common_opset) && added.serves(common_opset)) {
        fail(ErrorCode::Plugin, "duplicate operator ", added.full_name(), ": it is already defined by ", other.origin);
      }
    }
    list_.push_back(std::move(added));
  }

  bool has(std::string_view domain, std::string_view name, int opset) const override {
    return !find(domain, name, opset).empty();
  }

  std::unique_ptr<Operator> create(std::string_view domain, const NodeSpec& spec) const override {
    const std::vector<const Registration*> found = find(domain, spec.op_type, spec.opset);
    if (found.size() > 1) {
      fail(ErrorCode::Plugin, "the name '", spec.op_type, "' fits both ", found[0]->full_name(), " and ",
           found[1]->full_name(), "; write it in full, or register only one");
    }
    return make_custom_operator(found.at(0)->table, spec);
  }

 private:
  std::vector<const Registration*> find(std::string_view domain, std::string_view name, int opset) const {
    const bool any_domain = domain == kPluginNameDomain;
    for (const Registration& entry : list_) {
      if (entry.domain() == (any_domain ? "" : domain) && entry.name() == name && entry.serves(opset)) return {&entry};
    }
    return any_domain ? newest_outside_onnx(name) : std::vector<const Registration*>();
  }

  /// One for each domain that has this name. A Plugin node's opset is ONNX's, so it says nothing about theirs.
  std::vector<const Registration*> newest_outside_onnx(std::string_view name) const {
    std::vector<const Registration*> found;
    for (const Registration& entry : list_) {
      if (entry.domain().empty() || (entry.name() != name && entry.full_name() != name)) continue;
      const auto rival = std::ranges::find(found, entry.domain(), &Registration::domain);
      if (rival == found.end()) {
        found.push_back(&entry);
      } else if (entry.opsets().least > (*rival)->opsets().least) {
        *rival = &entry;
      }
    }
    return found;
  }

  std::vector<Registration> list_;
};

}  // namespace

std::shared_ptr<const CustomOperators> load_custom_operators(const ModelOptions& options) {
  if (options.plugins.empty() && options.operators.empty()) return nullptr;
  auto registrations = std::make_shared<Registrations>();
  std::string origin = "ModelOptions::operators";
  try {
    for (const minirt_operator* table : options.operators) {
      registrations->add({std::shared_ptr<void>(), table}, origin);
    }
    for (const std::string& path : options.plugins) {
      origin = ir::text("plugin '", path, "'");
      const std::shared_ptr<const minirt_plugin> plugin = open_plugin_library(path);
      for (std::size_t i = 0; i < plugin->operator_count; ++i)
        registrations->add({plugin, plugin->operators[i]}, origin);
    }
  } catch (...) {
    ir::rethrow_within(origin);
  }
  return registrations;
}

}  // namespace minirt::runtime
