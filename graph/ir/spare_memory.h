// Memory that is held only to save time, and so gives way to any other need.
#pragma once

#include <memory>

#include "ir/memory.h"

namespace minirt::ir {

class SpareMemory {
 public:
  /// Called on whichever thread is about to be refused. It must not allocate a block.
  virtual void free_spare() = 0;

 protected:
  ~SpareMemory() = default;
};

/// Has `budget` ask `spare` before it refuses anything. Call it before the budget is shared between threads.
void set_spare_memory(MemoryBudget& budget, std::weak_ptr<SpareMemory> spare);

}  // namespace minirt::ir
