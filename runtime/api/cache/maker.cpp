#include "api/cache/maker.h"

#include <link.h>
#include <sys/auxv.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>

namespace minirt::runtime {
namespace {

using Segment = ElfW(Phdr);

std::string_view contents_of(const dl_phdr_info& object, const Segment& segment) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
  return {reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr), segment.p_filesz};
}

/// The linker's build ID stands for the code. Where it made none, the code is read.
Digest object_digest(const dl_phdr_info& object) {
  constexpr std::string_view kBuildIdNote("\3\0\0\0GNU\0", 8);
  const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
  for (const Segment& segment : segments) {
    const std::string_view notes = segment.p_type == PT_NOTE ? contents_of(object, segment) : "";
    if (notes.find(kBuildIdNote) != std::string_view::npos) return digest_of(notes);
  }
  Digest digest{};
  for (const Segment& segment : segments) {
    const bool is_fixed = segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R;
    if (is_fixed) digest = join(digest, digest_of(contents_of(object, segment)));
  }
  return digest;
}

bool holds_minirt(const dl_phdr_info& object) {
  const auto address = reinterpret_cast<std::uintptr_t>(&object_digest) - object.dlpi_addr;
  return std::ranges::any_of(std::span(object.dlpi_phdr, object.dlpi_phnum), [&](const Segment& segment) {
    return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz;
  });
}

}  // namespace

Digest build_digest(bool with_dnnl) {
  struct Search {
    bool with_dnnl;
    Digest digest;
  } search{with_dnnl, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* context) {
        auto& [wants_dnnl, digest] = *static_cast<Search*>(context);
        const bool is_dnnl = std::string_view(object->dlpi_name).find("dnnl") != std::string_view::npos;
        if (holds_minirt(*object) || (wants_dnnl && is_dnnl)) digest = join(digest, object_digest(*object));
        return 0;
      },
      &search);
  return search.digest;
}

Digest processor_digest() {
  std::array<std::uint64_t, 4> features{getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
#ifdef __x86_64__
  std::array<unsigned, 4> answer{};
  auto& [a, b, c, d] = answer;
  if (__get_cpuid(1, &a, &b, &c, &d) != 0) features[2] = (std::uint64_t{a} << 32U) | c;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) != 0) features[3] = (std::uint64_t{b} << 32U) | c;
#endif
  return digest_of(std::as_bytes(std::span(features)));
}

}  // namespace minirt::runtime
