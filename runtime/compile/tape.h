// What a bind does: the part of a selection's work that depends on shapes, in the order in which it was first done.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace minirt::runtime {

using EntryId = int;
using Entries = std::vector<EntryId>;

/// Ends an entry from deep within an operator, as returning false would.
struct Misfit {};

/// Only marked entries are replayed. One that changes something marks the later ones that read it, so a bind costs as
/// much as has changed.
class Tape {
 public:
  /// Gives false if what was selected does not suit the present shapes.
  using Entry = std::function<bool()>;

  EntryId add(Entry entry);
  EntryId size() const { return static_cast<EntryId>(entries_.size()); }

  void mark(EntryId entry) {
    marks_[entry / kWordBits] |= std::uint64_t{1} << (entry % kWordBits);
    has_marks_ = true;
  }
  void mark(const Entries& entries);
  bool has_marks() const { return has_marks_; }
  void clear_marks();

  /// Stops at an entry that gives false, and leaves it marked, so that a later bind can go on from there.
  bool replay();
  /// For an entry that needs the results of the later ones in [first, last).
  bool replay(EntryId first, EntryId last);

 private:
  static constexpr int kWordBits = 64;

  std::vector<Entry> entries_;
  std::vector<std::uint64_t> marks_;
  bool has_marks_ = false;
};

}  // namespace minirt::runtime
