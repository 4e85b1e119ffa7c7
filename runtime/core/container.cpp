#include "core/container.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "ir/limits.h"

namespace minirt::runtime {

struct Container::List {
  void reserve(std::size_t count) {
    if (count <= tensors.capacity()) return;
    count = std::max(count, 2 * tensors.capacity());
    charge.set(count * sizeof(Tensor));
    tensors.reserve(count);
  }

  std::vector<Tensor> tensors;
  ir::MemoryCharge charge;
};

std::span<const Tensor> Container::tensors() const {
  return list_ ? std::span(list_->tensors).first(size_) : std::span<const Tensor>();
}

Container::List& Container::list_to_change(int64_t position) {
  if (list_.use_count() == 1) {
    list_->tensors.resize(size_);
  } else if (!list_ || position < std::ssize(list_->tensors)) {
    auto own = std::make_shared<List>();
    own->reserve(size_ + 1);
    own->tensors.assign(tensors().begin(), tensors().end());
    list_ = std::move(own);
  }
  return *list_;
}

void Container::insert(int64_t position, Tensor tensor) {
  require(size_ < ir::kMaxSequenceLength, "a sequence of ", size_ + 1, " tensors is beyond the limit of ",
          ir::kMaxSequenceLength);
  List& list = list_to_change(position);
  list.reserve(size_ + 1);
  list.tensors.insert(list.tensors.begin() + position, std::move(tensor));
  ++size_;
}

void Container::erase(int64_t position) {
  if (position + 1 < size_) {
    std::vector<Tensor>& tensors = list_to_change(position).tensors;
    tensors.erase(tensors.begin() + position);
  }
  --size_;
}

void Container::clear() {
  size_ = 0;
  if (list_.use_count() == 1) {
    list_->tensors.clear();
  } else {
    list_.reset();
  }
}

using Handle = std::array<std::byte, sizeof(int64_t)>;

const Container& read_handle(const std::byte* handle) {
  Handle bytes;
  std::copy_n(handle, bytes.size(), bytes.begin());
  return *std::bit_cast<const Container*>(bytes);
}

void write_handle(std::byte* handle, const Container& container) {
  std::ranges::copy(std::bit_cast<Handle>(&container), handle);
}

}  // namespace minirt::runtime
