#include "minirt/library.hpp"

#include <algorithm>

#include "backends/cpu_backend.h"
#include "compile/lowering/lower.h"
#include "core/reduced_build.h"
#include "ir/model.h"
#include "ops/registry.h"
#include "passes/catalog.h"

namespace minirt {
namespace {

std::vector<DType> listed(ir::DTypeSet set) {
  std::vector<DType> dtypes{DType::Float32, DType::Float16, DType::BFloat16, DType::Float64, DType::Int8,
                            DType::Int16,   DType::Int32,   DType::Int64,    DType::UInt8,   DType::UInt16,
                            DType::UInt32,  DType::UInt64,  DType::Bool,     DType::Int4,    DType::UInt4,
                            DType::Int2,    DType::UInt2};
  std::erase_if(dtypes, [&](DType dtype) { return !set.contains(dtype); });
  return dtypes;
}

}  // namespace

const char* version() noexcept {
  return
#include "version.inc"
      ;
}

std::vector<std::string> instruction_sets() { return runtime::available_instruction_sets(); }

std::vector<std::string> load_time_passes() {
  std::vector<std::string> names;
  for (const passes::Pass& pass : passes::passes_for_loading()) {
    if (pass.info.when == passes::When::Always) names.emplace_back(pass.info.name);
  }
  for (const std::string_view name : runtime::lowering_steps()) names.emplace_back(name);
  return names;
}

std::vector<OperatorInfo> operators() {
  std::vector<OperatorInfo> infos;
  for (const runtime::OperatorEntry* entry : runtime::Registry::entries()) {
    if (entry->domain == runtime::kPrivateDomain || !runtime::is_selected(entry->domain, entry->name)) continue;
    const int last_opset = std::min(entry->opsets.most, entry->domain.empty() ? ir::kLatestOpset : entry->opsets.least);
    // Rows that differ only in how their versions are read count as one.
    if (infos.empty() || infos.back().domain != entry->domain || infos.back().name != entry->name) {
      infos.push_back({std::string(entry->domain), std::string(entry->name), std::max(entry->opsets.least, 1)});
    }
    OperatorInfo& info = infos.back();
    info.last_opset = std::max(last_opset, info.first_opset);
    info.dtypes = listed(entry->dtypes);
    info.simd = entry->kernels == runtime::Kernels::Simd || entry->kernels == runtime::Kernels::Backend;
    info.cuda = entry->kernels == runtime::Kernels::Device || entry->kernels == runtime::Kernels::Backend;
  }
  return infos;
}

}  // namespace minirt
