// An archive is its members, each after a local header; then a directory of them; then a record that locates that.
#include "api/files/zip.h"

#include <zlib.h>

#include <algorithm>
#include <cstdint>

#include "api/files/bytes.h"

namespace minirt::runtime {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEndRecord = "PK\5\6";
constexpr std::string_view kEndRecord64 = "PK\6\6";
constexpr std::string_view kEndLocator64 = "PK\6\7";
constexpr std::size_t kEndLocator64Bytes = 20;

constexpr std::uint64_t kStored = 0;
constexpr std::uint64_t kDeflated = 8;
constexpr std::uint64_t kEncryptedFlag = 1;
constexpr std::uint64_t kUtf8NameFlag = 0x800;
/// These stand for a value that is too large for its field, and is given in a ZIP64 record.
constexpr std::uint64_t kOverflow16 = 0xffff;
constexpr std::uint64_t kOverflow32 = 0xffffffff;
/// Deflate cannot shrink anything by more.
constexpr std::uint64_t kMaxExpansion = 1032;
/// An archive may unpack to this much, plus kMaxRatio times its own size. Only arrays of zeros come near the ratio.
constexpr std::uint64_t kFreeBytes = std::uint64_t{1} << 30U;
constexpr std::uint64_t kMaxRatio = 100;

struct Member {
  std::string_view name;
  std::uint64_t flags = 0;
  std::uint64_t method = 0;
  std::uint64_t checksum = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
};

[[noreturn]] void fail_damaged() { fail_on_file("the archive is truncated or damaged"); }

void expect(ByteReader& reader, std::string_view signature) {
  if (reader.take(signature.size()) != signature) fail_damaged();
}

std::uint64_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

struct Directory {
  std::uint64_t count;
  std::uint64_t offset;
};

Directory find_directory(std::string_view archive) {
  const std::size_t end = archive.rfind(kEndRecord);
  if (end == std::string_view::npos) fail_damaged();
  const bool wide = end >= kEndLocator64Bytes && archive.substr(end - kEndLocator64Bytes).starts_with(kEndLocator64);
  ByteReader record(archive, wide ? ByteReader(archive, end - 12).number(8) : end);
  expect(record, wide ? kEndRecord64 : kEndRecord);
  record.take(wide ? 28 : 6);  // Versions and disk numbers.
  const std::uint64_t count = record.number(wide ? 8 : 2);
  record.take(wide ? 8 : 4);  // The directory's size.
  return {.count = count, .offset = record.number(wide ? 8 : 4)};
}

void read_wide_fields(std::string_view extras, Member& member) {
  constexpr std::uint64_t kZip64Tag = 1;
  ByteReader reader(extras);
  while (reader.rest().size() >= 4) {
    const std::uint64_t tag = reader.number(2);
    ByteReader fields(reader.take(reader.number(2)));
    if (tag != kZip64Tag) continue;
    for (std::uint64_t* field : {&member.size, &member.packed_size, &member.offset}) {
      if (*field == kOverflow32) *field = fields.number(8);
    }
  }
}

Member read_directory_entry(ByteReader& directory) {
  Member member;
  expect(directory, kDirectoryEntry);
  directory.take(4);  // Versions.
  member.flags = directory.number(2);
  member.method = directory.number(2);
  directory.take(4);  // Time and date.
  member.checksum = directory.number(4);
  member.packed_size = directory.number(4);
  member.size = directory.number(4);
  const std::uint64_t name_size = directory.number(2);
  const std::uint64_t extras_size = directory.number(2);
  const std::uint64_t comment_size = directory.number(2);
  directory.take(8);  // Disk number and file attributes.
  member.offset = directory.number(4);
  member.name = directory.take(name_size);
  read_wide_fields(directory.take(extras_size), member);
  directory.take(comment_size);
  return member;
}

std::string_view packed_bytes(std::string_view archive, const Member& member) {
  ByteReader reader(archive, member.offset);
  expect(reader, kLocalHeader);
  reader.take(22);  // What the directory says too.
  const std::uint64_t name_size = reader.number(2);
  reader.take(name_size + reader.number(2));
  return reader.take(member.packed_size);
}

ir::Block inflated(std::string_view packed, std::uint64_t size) {
  if (size / kMaxExpansion > packed.size()) fail_damaged();
  ir::Block block = ir::allocate_block(size);
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) fail(ErrorCode::OutOfMemory, "zlib could not start");
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.next_out = reinterpret_cast<Bytef*>(block.get());
  int status = Z_OK;
  while (status == Z_OK) {  // zlib takes at most 4 GB at a time.
    stream.avail_in = static_cast<uInt>(std::min<std::uint64_t>(packed.size() - stream.total_in, kOverflow32));
    stream.avail_out = static_cast<uInt>(std::min<std::uint64_t>(size - stream.total_out, kOverflow32));
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END || stream.total_out != size) fail_damaged();
  return block;
}

/// The result points into `packed` or into `storage`.
std::string_view unpack(const Member& member, std::string_view packed, ir::Block& storage) {
  if ((member.flags & kEncryptedFlag) != 0) fail(ErrorCode::Unsupported, "it is encrypted");
  std::string_view contents = packed;
  if (member.method == kDeflated) {
    storage = inflated(packed, member.size);
    contents = {reinterpret_cast<const char*>(storage.get()), member.size};
  } else if (member.method != kStored) {
    fail(ErrorCode::Unsupported, "compression method ", member.method, " is not supported; use numpy.savez_compressed");
  }
  if (checksum(contents) != member.checksum) fail_on_file("its checksum is wrong, so the file is damaged");
  return contents;
}

/// Refuses an archive that would unpack to too much, before any of it is unpacked.
void check_expansion(std::string_view archive, const Directory& directory) {
  const std::uint64_t limit = kFreeBytes + (kMaxRatio * archive.size());
  ByteReader entries(archive, directory.offset);
  for (std::uint64_t i = 0, room = limit; i < directory.count; ++i) {
    const Member member = read_directory_entry(entries);
    if (member.size > room) {
      fail(ErrorCode::Unsupported, "with member '", member.name,
           "' the archive unpacks to more than the limit for its size, ",
           ir::describe_bytes(static_cast<double>(limit)), "; if it is sound, save it with numpy.savez");
    }
    room -= member.size;
  }
}

void require_fit(bool fits) {
  if (!fits) fail(ErrorCode::Unsupported, "this is too much for one archive; write each tensor to an .npy file");
}

}  // namespace

bool is_zip(std::string_view bytes) { return bytes.starts_with(kLocalHeader) || bytes.starts_with(kEndRecord); }

void read_zip(std::string_view bytes, FunctionRef<void(std::string_view name, std::string_view contents)> visit) {
  const Directory directory = find_directory(bytes);
  check_expansion(bytes, directory);
  ByteReader entries(bytes, directory.offset);
  std::uint64_t packed_total = 0;
  for (std::uint64_t i = 0; i < directory.count; ++i) {
    const Member member = read_directory_entry(entries);
    try {
      const std::string_view packed = packed_bytes(bytes, member);
      // Members that overlap would let a small file expand without bound.
      packed_total += packed.size();
      if (packed_total > bytes.size()) fail_damaged();
      ir::Block storage;
      visit(member.name, unpack(member, packed, storage));
    } catch (...) {
      ir::rethrow_within(ir::text("member '", member.name, "'"));
    }
  }
}

void ZipWriter::add(std::string_view name, std::string_view contents) {
  require_fit(++count_ < kOverflow16 && name.size() < kOverflow16 && contents.size() < kOverflow32);
  constexpr std::uint64_t kVersion = 20;
  constexpr std::uint64_t kFirstOf1980 = 0x210000;
  std::string fields;
  append_number(fields, kVersion, 2);
  append_number(fields, kUtf8NameFlag, 2);
  append_number(fields, kStored, 2);
  append_number(fields, kFirstOf1980, 4);
  append_number(fields, checksum(contents), 4);
  append_number(fields, contents.size(), 4);
  append_number(fields, contents.size(), 4);
  append_number(fields, name.size(), 2);
  append_number(fields, 0, 2);  // No extra fields.

  directory_ += kDirectoryEntry;
  append_number(directory_, kVersion, 2);
  directory_.append(fields).append(10, '\0');  // No comment, disk number or file attributes.
  append_number(directory_, members_.size(), 4);
  directory_ += name;
  members_.append(kLocalHeader).append(fields).append(name).append(contents);
}

std::string ZipWriter::finish() && {
  const std::size_t directory_offset = members_.size();
  require_fit(directory_offset + directory_.size() < kOverflow32);
  members_.append(directory_).append(kEndRecord).append(4, '\0');  // Disk numbers.
  append_number(members_, count_, 2);
  append_number(members_, count_, 2);
  append_number(members_, directory_.size(), 4);
  append_number(members_, directory_offset, 4);
  append_number(members_, 0, 2);  // No comment.
  return std::move(members_);
}

}  // namespace minirt::runtime
