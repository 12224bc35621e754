#include "emit/api/names.hpp"

#include <algorithm>
#include <cctype>

#include "emit/literals.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace {

/// What no variable can be called: keywords, and lowercase macros without parameters.
constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield"
    " compl concept const const_cast consteval constexpr constinit continue contract_assert decltype default delete do"
    " double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable"
    " namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast"
    " requires restrict return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void"
    " volatile while xor xor_eq"
    " complex imaginary noreturn errno stdin stdout stderr math_errhandling linux unix i386 mips sparc sun ";

/// Macros of Windows and Qt.
constexpr std::string_view framework_macros = " near far small interface pascal cdecl hyper signals slots emit ";

/// Macros with which POSIX headers reach into unions.
constexpr std::string_view member_macros =
    " d_fileno h_addr h_errno s6_addr sa_handler sa_sigaction sched_priority si_addr si_addr_lsb si_arch si_band"
    " si_call_addr si_fd si_int si_lower si_overrun si_pid si_pkey si_ptr si_status si_stime si_syscall si_timerid"
    " si_uid si_upper si_utime si_value sigev_notify_attributes sigev_notify_function st_atime st_ctime st_mtime ";

bool is_reserved(const std::string& word) {
  static constexpr std::string_view types =
      " size_t ptrdiff_t wchar_t char8_t char16_t char32_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t"
      " uint64_t ingot_executor ingot_string ingot_complex64 ingot_complex128 ";
  return lists(reserved_words, word) || lists(framework_macros, word) || lists(member_macros, word) ||
         lists(types, word);
}

/// A model's namespace stands at global scope.
bool is_taken(const std::string& word) {
  return is_reserved(word) || is_library_name(word) || lists(" main model std ingot xt xtl posix ", word);
}

bool starts_with_digit(const std::string& word) { return word[0] >= '0' && word[0] <= '9'; }

} // namespace

bool lists(std::string_view words, const std::string& word) {
  return words.find(" " + word + " ") != std::string_view::npos;
}

std::string model_identifier(std::string_view stem, bool has_c_header) {
  std::string name = identifier_part(stem);
  if (name.empty()) return "net";
  if (starts_with_digit(name) || name.starts_with("pthread_")) return "net_" + name;
  return is_taken(name) || (has_c_header && is_system_header(name)) ? name + "_net" : name;
}

bool can_name_model(const std::string& name, bool has_c_header) {
  const auto is_word_character = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || starts_with_digit(name) || !std::ranges::all_of(name, is_word_character)) return false;
  if (has_c_header && is_system_header(name)) return false;
  return name == "model" || lists(framework_macros, name) || !is_taken(name);
}

std::string Names::add(std::string_view name, const std::string& kind) {
  const std::string word = identifier_part(name);
  if (word.empty()) return add_unique(kind);
  if (starts_with_digit(word)) return add_unique(kind + "_" + word);
  return add_unique(is_reserved(word) ? word + "_" + kind : word);
}

std::string Names::add_unique(const std::string& identifier) {
  std::string name = identifier;
  while (!taken_.emplace(name, 1).second) name = text("{}_{}", identifier, ++taken_.at(identifier));
  return name;
}

std::string uppercase(std::string identifier) {
  std::transform(identifier.begin(), identifier.end(), identifier.begin(),
                 [](unsigned char c) { return std::toupper(c); });
  return identifier;
}

} // namespace ingot::translator
