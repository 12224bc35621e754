#include "run/installation.hpp"

#include "support/error.hpp"
#include "support/process.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

Installation locate() {
  const fs::path prefix = own_program().parent_path().parent_path();
  const fs::path kernels = prefix / "include" / "ingot";
  if (!fs::exists(kernels)) {
    fail("the kernels' headers are not in {}; keep the program in its bin/ folder, and link to it", kernels.string());
  }
  return {fs::canonical(kernels).parent_path(), prefix / "share" / "ingot"};
}

} // namespace

const Installation& installation() {
  static const Installation found = locate();
  return found;
}

} // namespace ingot::translator
