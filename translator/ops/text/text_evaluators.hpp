// The evaluators of the operations in text.hpp. They share only the Unicode and automaton tables with the kernels.
#pragma once

#include "ops/text/text.hpp"

namespace ingot::translator {

void evaluate_lower_case(Evaluation& e);
void evaluate_upper_case(Evaluation& e);
void evaluate_print_numbers(Evaluation& e);
void evaluate_parse_numbers(Evaluation& e);
void evaluate_join_strings(Evaluation& e);
/// The inputs are the strings and the delimiter.
void evaluate_split_strings(Evaluation& e);
/// The inputs are the strings and the AutomatonTables.
void evaluate_match_whole(Evaluation& e);
/// Likewise.
void evaluate_find_tokens(Evaluation& e, const Tokenizing& how);

} // namespace ingot::translator
