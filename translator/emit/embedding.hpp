// Gets the bytes of large weights into a program through the assembler, from a file beside the generated code.
#pragma once

#include "emit/emit.hpp"

namespace ingot::translator {

/// 16 hexadecimal digits that stand for these bytes.
std::string digest(std::string_view bytes);

/// The bytes of these tensors, one after another.
std::string joined_bytes(const std::vector<Tensor>& pieces);

struct Embedding {
  /// Defines the symbol, at global scope or in a namespace. It fails to build beside another translation's file.
  std::string code;
  GeneratedFile file;
};

/// For code that stands in the file `host`, and a file that is named `host`.weights. `symbol` must depend on `image`.
/// The user may define the macro `path_macro` as the path of a binary file.
Embedding embed(std::vector<Tensor> image, const std::string& symbol, const std::string& host,
                const std::string& path_macro);

} // namespace ingot::translator
