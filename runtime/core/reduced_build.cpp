#include "core/reduced_build.h"

#include "ir/failure.h"

namespace minirt::runtime {
namespace {

/// ",Conv,com.microsoft::Gelu,", or empty.
constexpr std::string_view kSelection =
#include "selected_operators.inc"
    ;

}  // namespace

bool is_reduced_build() { return !kSelection.empty(); }

std::string_view reduced_build_hint() {
  return is_reduced_build()
             ? "\nThis minirt has only the operators in MINIRT_OPERATORS; add to those and build it again."
             : "";
}

bool is_selected(std::string_view domain, std::string_view name) {
  return !is_reduced_build() ||
         kSelection.find(ir::text(",", domain, domain.empty() ? "" : "::", name, ",")) != std::string_view::npos;
}

}  // namespace minirt::runtime
