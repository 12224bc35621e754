#include "emit/expression.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "emit/literals.hpp"
#include "ops/elementwise/map_program.hpp"

namespace ingot::translator {
namespace {

struct Expression {
  std::string code;
  bool needs_brackets = false;

  std::string bracketed() const { return needs_brackets ? "(" + code + ")" : code; }
};

using Arguments = std::vector<Expression>;

Expression call(std::string_view function, const Arguments& arguments) {
  std::vector<std::string> parts;
  for (const Expression& argument : arguments) parts.push_back(argument.code);
  return {text("{}({})", function, join(parts))};
}

Expression infix(std::string_view symbol, const Arguments& x) {
  return {text("{} {} {}", x[0].bracketed(), symbol, x[1].bracketed()), true};
}

/// The C++ operator that means the same for floats, vectors and bools, if there is one.
std::optional<Expression> with_operator(MapOp op, const Arguments& x) {
  switch (op) {
  case MapOp::neg: return Expression{"-" + x[0].bracketed(), true};
  case MapOp::logical_not: return Expression{"!" + x[0].bracketed(), true};
  case MapOp::add: return infix("+", x);
  case MapOp::sub: return infix("-", x);
  case MapOp::mul: return infix("*", x);
  case MapOp::div: return infix("/", x);
  case MapOp::logical_and: return infix("&&", x);
  case MapOp::logical_or: return infix("||", x);
  case MapOp::logical_xor: return infix("!=", x);
  case MapOp::equal: return infix("==", x);
  case MapOp::less: return infix("<", x);
  case MapOp::less_equal: return infix("<=", x);
  default: return std::nullopt;
  }
}

std::string literal(const Tensor& value) {
  const DType dtype = value.dtype();
  std::string element = element_expression(value, 0);
  if (dtype == DType::f32 || dtype == DType::boolean || element.starts_with(cpp_name(dtype))) return element;
  return std::string(cpp_name(dtype)) + (element.starts_with('{') ? element : "{" + element + "}");
}

/// The name of the function in <math.h>.
std::string library_function(MapOp op, DType dtype) {
  const std::string_view name = op == MapOp::abs ? "fabs" : op == MapOp::round ? "nearbyint" : to_string(op);
  return text("::{}{}", name, dtype == DType::f32 ? "f" : "");
}

Expression conversion(const MapStep& step, const Expression& x) {
  const std::string_view type = cpp_name(step.dtype);
  const Expression result =
      step.op == MapOp::bit_cast
          ? call(text("scalar::reinterpret<{}>", type), {x})
          : call(text("scalar::convert<{}{}>", type, step.op == MapOp::cast ? "" : ", false"), {x});
  const bool is_narrow = is_integer(step.dtype) && bit_size(step.dtype) < 8;
  return is_narrow ? call(text("scalar::wrap<{}>", bit_size(step.dtype)), {result}) : result;
}

Expression integer_step(const MapStep& step, Arguments x, bool fallible) {
  const auto narrowed = [&](const Expression& promoted) { return call(cpp_name(step.dtype), {promoted}); };
  const auto dividing = [&](std::string_view function) {
    Arguments arguments = x;
    if (fallible) arguments.push_back({"status"});
    return call(function, arguments);
  };
  switch (step.op) {
  case MapOp::neg: return call("scalar::negate", x);
  case MapOp::sub: return call("scalar::subtract", x);
  case MapOp::mul: return call("scalar::multiply", x);
  case MapOp::pow: return call("scalar::power", x);
  case MapOp::div: return dividing("scalar::divide");
  case MapOp::fmod: return dividing("scalar::remainder");
  case MapOp::mod: return call("scalar::toward_divisor", {dividing("scalar::remainder"), x[1]});
  case MapOp::bit_not: return narrowed({"~" + x[0].bracketed()});
  case MapOp::bit_and: return narrowed(infix("&", x));
  case MapOp::bit_or: return narrowed(infix("|", x));
  case MapOp::bit_xor: return narrowed(infix("^", x));
  default: return call(text("scalar::{}", to_string(step.op)), x);
  }
}

class Printer {
public:
  explicit Printer(const MapProgram& program)
      : program_(program), vectors_(runs_on_vectors(program)), fallible_(can_fail(program)), uses_(program.size()) {
    for (const MapStep& step : program) {
      for (const size_t argument : step.arguments) ++uses_[argument];
    }
  }

  std::string definition() {
    std::vector<std::string> parameters;
    std::string statements;
    int temporaries = 0;
    for (const MapStep& step : program_) {
      if (step.op == MapOp::operand) {
        parameters.resize(std::max(parameters.size(), step.operand + 1));
        parameters[step.operand] = text("{} x{}", parameter_type(step.dtype), step.operand);
      }
      Expression expression = print(step);
      const bool is_last = &step == &program_.back();
      if (!step.arguments.empty() && !is_last &&
          (uses_[printed_.size()] > 1 || expression.code.size() > longest_term)) {
        statements += text("    const auto t{} = {};\n", temporaries, expression.code);
        expression = {text("t{}", temporaries++)};
        uses_[printed_.size()] = 2;
      }
      printed_.push_back(std::move(expression));
    }

    const DType result = program_.back().dtype;
    if (vectors_ && result == DType::boolean) printed_.back() = call("simd::to_number", {printed_.back()});
    return text("{} {{\n{}  INGOT_INLINE {} operator()({}){} {{\n{}    return {};\n  }}\n}};",
                fallible_ ? " : Fallible" : "",
                vectors_ && cost_of(program_) >= least_costly ? "  static constexpr bool is_costly = true;\n" : "",
                vectors_ ? "simd::Vec" : cpp_name(result), join(parameters), fallible_ ? "" : " const", statements,
                printed_.back().code);
  }

private:
  static constexpr size_t longest_term = 64;
  static constexpr int64_t least_costly = 12;

  std::string parameter_type(DType dtype) const {
    if (vectors_) return "simd::Vec";
    return dtype == DType::string ? "const String&" : std::string(cpp_name(dtype));
  }

  Expression print(const MapStep& step) const {
    if (step.op == MapOp::operand || step.op == MapOp::literal) {
      const std::string leaf = step.op == MapOp::operand ? text("x{}", step.operand) : literal(step.literal);
      if (!vectors_ || step.dtype != DType::boolean) return {leaf, leaf[0] == '-'};
      return infix("!=", {{step.op == MapOp::operand ? leaf : "simd::Vec(" + leaf + ")"}, {"0.0F"}});
    }
    return vectors_ ? vector_step(step) : scalar_step(step);
  }

  Arguments arguments(const MapStep& step) const {
    Arguments result;
    for (const size_t argument : step.arguments) result.push_back(printed_[argument]);
    return result;
  }

  /// The value of an argument if it is a literal, and otherwise NaN.
  double number(const MapStep& step, size_t position) const {
    const MapStep& argument = program_[step.arguments[position]];
    return argument.op == MapOp::literal ? argument.literal.real(0) : NAN;
  }

  Expression scalar_step(const MapStep& step) const {
    const Arguments x = arguments(step);
    const DType dtype = program_[step.arguments.back()].dtype;
    if (step.op <= MapOp::bit_cast) return conversion(step, x[0]);
    if (step.op == MapOp::select)
      return {text("{} ? {} : {}", x[0].bracketed(), x[1].bracketed(), x[2].bracketed()), true};
    // As functions, these draw no warning when a type's range or equal operands decide them.
    if (step.op >= MapOp::equal) return call(text("scalar::{}", to_string(step.op)), x);
    if (is_integer(dtype)) return integer_step(step, x, fallible_);
    if (const auto plain = with_operator(step.op, x)) return *plain;
    switch (step.op) {
    case MapOp::sign:
    case MapOp::sigmoid:
    case MapOp::softplus:
    case MapOp::is_nan:
    case MapOp::min:
    case MapOp::max: return call(text("scalar::{}", to_string(step.op)), x);
    case MapOp::mod: return call("scalar::toward_divisor", {call(library_function(MapOp::fmod, dtype), x), x[1]});
    default: return call(library_function(step.op, dtype), x);
    }
  }

  Expression vector_step(const MapStep& step) const {
    Arguments x = arguments(step);
    const bool of_masks = program_[step.arguments.back()].dtype == DType::boolean;
    if (step.op == MapOp::cast) {
      if (of_masks) return call("simd::to_number", x);
      if (step.dtype == DType::boolean) return infix("!=", {x[0], {"0.0F"}});
      return x[0];
    }
    if (step.op == MapOp::select && of_masks) {
      return infix("||", {infix("&&", x), infix("&&", {{"!" + x[0].bracketed()}, x[2]})});
    }
    for (size_t side = 0; step.op == MapOp::add && side < 2; ++side) {
      // Spelled out, since not every compiler contracts across overloaded operators.
      const MapStep& term = program_[step.arguments[side]];
      if (term.op != MapOp::mul || uses_[step.arguments[side]] > 1) continue;
      return call("simd::fma", {arguments(term)[0], arguments(term)[1], x[1 - side]});
    }
    if (const auto plain = with_operator(step.op, x)) return *plain;

    for (size_t side = 0; (step.op == MapOp::min || step.op == MapOp::max) && side < 2; ++side) {
      if (std::isnan(number(step, side))) continue;
      return call(step.op == MapOp::min ? "simd::at_most" : "simd::at_least", {x[1 - side], x[side]});
    }
    if (step.op == MapOp::pow && std::isfinite(number(step, 1))) {
      const double exponent = number(step, 1);
      if (exponent != std::floor(exponent)) return call("simd::fractional_power", x);
      if (std::abs(exponent) <= 16) return call(text("simd::whole_power<{}>", static_cast<int>(exponent)), {x[0]});
    }
    if ((step.op >= MapOp::tan && step.op <= MapOp::atanh) || step.op == MapOp::fmod || step.op == MapOp::pow) {
      x.insert(x.begin(), {library_function(step.op, DType::f32)});
      return call("simd::each_lane", x);
    }
    return call(text("simd::{}", to_string(step.op)), x);
  }

  const MapProgram& program_;
  bool vectors_;
  bool fallible_;
  std::vector<int> uses_;
  Arguments printed_;
};

/// "less_equal" as "LessEqual".
std::string camel_case(std::string_view name) {
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '_') result += i == 0 || name[i - 1] == '_' ? static_cast<char>(std::toupper(name[i])) : name[i];
  }
  return result;
}

} // namespace

std::string functor_definition(const MapProgram& program) { return Printer(program).definition(); }

std::string functor_stem(const MapProgram& program) {
  constexpr size_t most_words = 4;
  std::vector<std::string> words;
  for (const MapStep& step : program) {
    if (step.arguments.empty()) continue;
    const MapStep& last = program[step.arguments.back()];
    const bool is_relu = step.op == MapOp::max && last.op == MapOp::literal && last.literal.real(0) == 0;
    const std::string word = is_relu ? "Relu" : camel_case(to_string(step.op));
    if (words.size() < most_words && std::find(words.begin(), words.end(), word) == words.end()) words.push_back(word);
  }
  return words.empty() ? "Identity" : join(words, "");
}

} // namespace ingot::translator
