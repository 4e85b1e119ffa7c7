// Has libFuzzer change models as graphs most of the time, and as bytes otherwise.
#include <algorithm>
#include <cstddef>
#include <span>
#include <string>

#include "api/internals.h"
#include "fuzz/mutator.h"
#include "ir/function_ref.h"
#include "onnx/export.h"
#include "onnx/import.h"

namespace {

using namespace minirt;

/// Writes the model that `make` gives to `target`, and returns its size: 0 if it cannot be made, or does not fit.
std::size_t write_model(ir::FunctionRef<ir::Model()> make, std::span<std::byte> target) {
  const auto budget = ir::make_memory_budget(nullptr, 16 * target.size());
  const ir::MemoryScope scope(budget);
  const Result<std::string> bytes = guarded("", [&] { return onnx::export_bytes(make()); });
  if (!bytes || bytes->size() > target.size()) return 0;
  std::ranges::copy(std::as_bytes(std::span(*bytes)), target.begin());
  return bytes->size();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::byte* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::byte* data, std::size_t size, std::size_t room, unsigned seed) {
  test::Random random(seed);
  const auto mutated = [&] {
    ir::Model model = onnx::import_bytes({data, size});
    fuzz::mutate(model, random);
    return model;
  };
  const std::size_t written = random.chance(0.9F) ? write_model(mutated, {data, room}) : 0;
  return written > 0 ? written : LLVMFuzzerMutate(data, size, room);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::byte* first, std::size_t first_size,
                                                 const std::byte* second, std::size_t second_size, std::byte* target,
                                                 std::size_t room, unsigned seed) {
  // libFuzzer would cross every other input, and few grafts fit.
  if (!test::Random(seed).chance(0.15F)) return 0;
  const auto grafted = [&] {
    ir::Model model = onnx::import_bytes({first, first_size});
    fuzz::graft(model, onnx::import_bytes({second, second_size}));
    return model;
  };
  return write_model(grafted, {target, room});
}
// NOLINTEND(readability-identifier-naming)
