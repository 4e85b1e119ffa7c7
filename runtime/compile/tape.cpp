#include "compile/tape.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace minirt::runtime {
namespace {

bool fits(const Tape::Entry& entry) {
  try {
    return entry();
  } catch (const Misfit&) {
    return false;
  }
}

}  // namespace

EntryId Tape::add(Entry entry) {
  marks_.resize((entries_.size() / kWordBits) + 1);
  entries_.push_back(std::move(entry));
  return size() - 1;
}

void Tape::mark(const Entries& entries) {
  for (const EntryId entry : entries) mark(entry);
}

void Tape::clear_marks() {
  std::ranges::fill(marks_, 0);
  has_marks_ = false;
}

bool Tape::replay() {
  has_marks_ = !replay(0, size());
  return !has_marks_;
}

bool Tape::replay(EntryId first, EntryId last) {
  for (EntryId entry = first; entry < last;) {
    std::uint64_t& word = marks_[entry / kWordBits];
    const int bit = entry % kWordBits;
    if (const int unmarked = std::countr_zero(word >> bit); unmarked > 0) {
      entry += std::min(unmarked, kWordBits - bit);
      continue;
    }
    word &= ~(std::uint64_t{1} << bit);
    if (!fits(entries_[entry])) {
      mark(entry);
      return false;
    }
    ++entry;
  }
  return true;
}

}  // namespace minirt::runtime
