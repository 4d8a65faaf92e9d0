#pragma once

#include "app/cli/output.h"
#include "core/analysis/stores/cell_stores.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/tensor/cells.h"

namespace kdbg::cli {

/// JSON has no NaN or infinity and null means unknown, so those are the strings "nan", "inf" and "-inf".
Json numberJson(double value);
/// Exact, for 64-bit integers too. Null if the cell is missing.
Json cellJson(const tensor::Cells& cells, std::uint64_t cell);

/// What it is and where it came from, without reading its values.
Json tensorJson(const session::Session& session, const analysis::LaunchNumbers& numbers, const tensor::Tensor& tensor,
                std::optional<TensorId> id);

Json storesJson(const analysis::StoreSearch& search);

/// Reads "3,17" or "[3, 17]". Throws Error, naming the option.
tensor::Shape parseIndex(std::string_view option, std::string_view text);

/// The notes that the session's warnings have not said already.
void printNotes(const session::Session& session, const tensor::Tensor& tensor);

} // namespace kdbg::cli
