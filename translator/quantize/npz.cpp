#include "quantize/npz.hpp"

// Otherwise it defines such words as `compress` as macros.
#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <miniz/miniz.h>

#include "run/data/npy.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator::quantizer {

NamedTensors parse_npz(std::string_view contents) {
  mz_zip_archive zip{};
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_end)> closer(&zip, mz_zip_end);
  const auto check = [&](bool succeeded) {
    if (!succeeded)
      fail("it is no sound .npz archive ({}); write it with numpy.savez", mz_zip_get_error_string(zip.m_last_error));
  };
  check(mz_zip_reader_init_mem(&zip, contents.data(), contents.size(), 0) != 0);

  NamedTensors arrays;
  for (mz_uint i = 0; i < mz_zip_reader_get_num_files(&zip); ++i) {
    mz_zip_archive_file_stat entry;
    check(mz_zip_reader_file_stat(&zip, i, &entry) != 0);
    size_t size = 0;
    const std::unique_ptr<void, decltype(&mz_free)> bytes(mz_zip_reader_extract_to_heap(&zip, i, &size, 0), mz_free);
    check(bytes != nullptr);
    const std::string_view member(static_cast<const char*>(bytes.get()), size);
    std::string_view name = entry.m_filename;
    if (!is_npy(member)) fail("its member {} is not an array", quoted_name(name));
    if (name.ends_with(".npy")) name.remove_suffix(4);
    arrays.emplace(name, parse_npy(member));
  }
  return arrays;
}

} // namespace ingot::translator::quantizer
