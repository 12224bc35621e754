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

/// What the C library and the usual POSIX headers declare at global scope, where a model's namespace stands.
constexpr std::string_view library_names =
    " main model std ingot xsimd xt xtl posix abort abs accept access alarm alloca assert atexit atof atoi atol "
    "basename"
    " bcmp bcopy bind brk bsearch bzero calloc chdir chmod chown clock clone close connect creat crypt ctime daemon"
    " daylight difftime dirname div drand48 dup dup2 encrypt environ execl execv exit fclose fcntl feof ferror fflush"
    " ffs fgetc fgets flock fopen fork fprintf fputc fputs fread free fscanf fseek fstat ftell fwrite getc getchar"
    " getenv getline getopt getpid gets gmtime index initstate ioctl isalnum isalpha isdigit isfinite islower isnormal"
    " isspace isupper kill labs ldiv link listen localtime longjmp lseek malloc memchr memcmp memcpy memmove memset"
    " mkdir mktime mmap nice offsetof open pause perror pipe poll printf profil putc putchar puts qsort raise rand "
    "random"
    " read realloc reboot recv remove rename revoke rewind rindex rmdir scanf select send setjmp setstate shutdown"
    " signal signbit signgam sleep snprintf socket sprintf srand sscanf stat strcat strchr strcmp strcpy strdup strlen"
    " strstr strtod strtok strtol swab sync syscall syslog system tee time times timespec timeval timezone tm tolower"
    " toupper truncate uint ulong umask unlink ushort wait write ";

/// These also exist with the suffixes f and l.
constexpr std::string_view math_names =
    " acos acosh asin asinh atan atan2 atanh canonicalize cbrt ceil copysign cos cosh drem erf erfc exp exp10 exp2"
    " expm1 fabs fadd fdim fdiv finite floor fma fmax fmin fmod fmul frexp fsub gamma hypot ilogb isinf isnan j0 j1 jn"
    " ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder"
    " remquo rint round roundeven scalb scalbn significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn ";

bool lists(std::string_view words, const std::string& word) {
  return words.find(" " + word + " ") != std::string_view::npos;
}

bool is_reserved(const std::string& word) {
  static constexpr std::string_view types =
      " size_t ptrdiff_t wchar_t char8_t char16_t char32_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t"
      " uint64_t ingot_executor ingot_string ingot_complex64 ingot_complex128 ";
  return lists(reserved_words, word) || lists(framework_macros, word) || lists(types, word);
}

bool is_library_name(const std::string& word) {
  const bool has_suffix = word.ends_with('f') || word.ends_with('l');
  return lists(library_names, word) || lists(math_names, word) || word.ends_with("_t") ||
         (has_suffix && lists(math_names, word.substr(0, word.size() - 1)));
}

bool starts_with_digit(const std::string& word) { return word[0] >= '0' && word[0] <= '9'; }

} // namespace

std::string model_identifier(std::string_view stem) {
  std::string name = identifier_part(stem);
  if (name.empty()) return "net";
  if (starts_with_digit(name)) return "net_" + name;
  return is_reserved(name) || is_library_name(name) ? name + "_net" : name;
}

bool can_name_model(const std::string& name) {
  const auto is_word_character = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || starts_with_digit(name) || !std::ranges::all_of(name, is_word_character)) return false;
  return name == "model" || lists(framework_macros, name) || !(is_reserved(name) || is_library_name(name));
}

std::string Names::add(std::string_view name, const std::string& kind) {
  const std::string word = identifier_part(name);
  if (word.empty()) return add_unique(kind);
  if (starts_with_digit(word)) return add_unique(kind + "_" + word);
  return add_unique(is_reserved(word) ? word + "_" + kind : word);
}

std::string Names::add_unique(const std::string& identifier) {
  std::string name = identifier;
  for (int number = 2; !taken_.insert(name).second; ++number) name = text("{}_{}", identifier, number);
  return name;
}

std::string uppercase(std::string identifier) {
  std::transform(identifier.begin(), identifier.end(), identifier.begin(),
                 [](unsigned char c) { return std::toupper(c); });
  return identifier;
}

} // namespace ingot::translator
