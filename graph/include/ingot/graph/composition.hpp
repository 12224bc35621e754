// Any ONNX operator by its name, and functions.
#pragma once

#include <functional>

#include "ingot/graph/var.hpp"

namespace ingot::graph {

namespace detail {
struct Body;
}

/// The opset in which operators are meant, and in which models are saved, unless another is asked for.
inline constexpr int default_opset = 21;

/// The body of an If, a Loop or a Scan. What `build` uses from before it was called stays outside the body.
class Subgraph {
public:
  Subgraph(const std::vector<Type>& parameters, const std::function<Vars(const Vars&)>& build);
  explicit Subgraph(const std::function<Vars()>& build);

private:
  friend struct VarAccess;
  std::shared_ptr<const detail::Body> body_;
};

struct Attribute {
  using Value = std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
                             std::vector<std::string>, Array, Subgraph>;
  std::string name;
  Value value;

  template <std::integral T> Attribute(std::string key, T number) : name(std::move(key)), value(int64_t(number)) {}
  template <std::floating_point T> Attribute(std::string key, T number) : name(std::move(key)), value(float(number)) {}
  Attribute(std::string key, ElementType type) : name(std::move(key)), value(int64_t(type)) {}
  Attribute(std::string key, const char* text) : name(std::move(key)), value(std::string(text)) {}
  Attribute(std::string key, std::string text) : name(std::move(key)), value(std::move(text)) {}
  template <std::integral T>
  Attribute(std::string key, const std::vector<T>& list)
      : name(std::move(key)), value(std::vector<int64_t>(list.begin(), list.end())) {}
  template <std::floating_point T>
  Attribute(std::string key, const std::vector<T>& list)
      : name(std::move(key)), value(std::vector<float>(list.begin(), list.end())) {}
  Attribute(std::string key, std::vector<std::string> list) : name(std::move(key)), value(std::move(list)) {}
  template <class T>
  Attribute(std::string key, std::initializer_list<T> list) : Attribute(std::move(key), as_vector(list)) {}
  Attribute(std::string key, Array tensor) : name(std::move(key)), value(std::move(tensor)) {}
  Attribute(std::string key, Subgraph body) : name(std::move(key)), value(std::move(body)) {}

private:
  template <class T> static auto as_vector(std::initializer_list<T> list) {
    return std::vector<std::conditional_t<std::is_arithmetic_v<T>, T, std::string>>(list.begin(), list.end());
  }
};

using Attributes = std::vector<Attribute>;

/// "Gelu", or with its domain "com.microsoft.FastGelu".
struct Operator {
  std::string name;
  /// The version of its domain. For another domain than ONNX's own, the default is the latest that is known, or 1.
  std::optional<int> opset;

  Operator(const char* full_name, std::optional<int> version = {}) : name(full_name), opset(version) {}
  Operator(std::string full_name, std::optional<int> version = {}) : name(std::move(full_name)), opset(version) {}
};

Var op(const Operator& which, const Vars& inputs, const Attributes& attributes = {});
Vars op(const Operator& which, const Vars& inputs, const Attributes& attributes, size_t outputs);
/// For an operator whose results neither ONNX nor ingot can work out.
Vars typed_op(const Operator& which, const Vars& inputs, const Attributes& attributes,
              const std::vector<Type>& results);

namespace detail {
Vars call_function(const std::string& name, const Vars& arguments, const std::function<Vars(const Vars&)>& build);
}

/// Wraps a callable from Vars to a Var or to Vars, so that its calls are saved as those of an ONNX local function. It
/// runs anew for each call, and may look at the types of its parameters.
template <class Build> auto function(std::string name, Build build) {
  return [name = std::move(name), build = std::move(build)](const std::convertible_to<Var> auto&... arguments) {
    Vars results = detail::call_function(name, {arguments...}, [&](const Vars& parameters) {
      return [&]<size_t... I>(std::index_sequence<I...>) { return Vars{build(Var(parameters[I])...)}; }
      (std::index_sequence_for<decltype(arguments)...>{});
    });
    if constexpr (std::same_as<decltype(build(Var(arguments)...)), Vars>) {
      return results;
    } else {
      return results.front();
    }
  };
}

} // namespace ingot::graph
