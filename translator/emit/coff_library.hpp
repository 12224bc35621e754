// A static library for Microsoft's linker, whose one object defines a symbol as constant data, for any processor.
// The format is that of "PE Format" in Microsoft's documentation.
#pragma once

#include <string>

namespace ingot::translator {

/// All that comes before the `bytes` of data. The file goes on for `padding` bytes after them.
std::string coff_library_header(const std::string& symbol, size_t bytes, size_t padding);

} // namespace ingot::translator
