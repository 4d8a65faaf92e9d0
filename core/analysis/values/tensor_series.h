#pragma once

#include "core/session/session.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kdbg::analysis {

/// Tensors that differ only in program and iteration, such as the tiles of one print. Most others stand alone.
struct TensorSeries {
    /// A place in `programs` and one in `iterations`.
    using Step = std::pair<std::size_t, std::size_t>;

    /// "tile", or "c after".
    std::string name;
    /// Where it is from: "matmul, launch 3", or a file.
    std::string source;
    /// Sorted; x changes fastest. One absent entry where the tensors have none.
    std::vector<std::optional<Dim3>> programs;
    std::vector<std::optional<std::int64_t>> iterations;
    /// Never empty, but not every step need have a tensor.
    std::map<Step, TensorId> tensors;

    TensorId first() const { return tensors.begin()->second; }
    Step stepOf(const tensor::Origin& origin) const;
    /// The program's tensor at that iteration, or else its nearest.
    TensorId nearest(Step step) const;
};

class TensorCatalog {
public:
    explicit TensorCatalog(const session::Session& session);

    const std::vector<TensorSeries>& series() const { return m_series; }

    std::size_t numberOf(TensorId tensor) const { return m_seriesOf[indexOf(tensor)]; }
    const TensorSeries& seriesOf(TensorId tensor) const { return m_series[numberOf(tensor)]; }

private:
    std::vector<TensorSeries> m_series;
    std::vector<std::size_t> m_seriesOf;
};

/// The tensors that one is best seen with, as its properties name them.
struct Companions {
    std::optional<TensorId> expected;
    std::optional<TensorId> mask;
    std::optional<TensorId> argmaxOf;
    std::int64_t argmaxAxis = -1;

    bool empty() const { return !expected && !mask && !argmaxOf; }
};

Companions companionsOf(const session::Session& session, TensorId id);

/// "(1, 0, 0)".
std::string programText(const Dim3& program);

/// Adds the tensors of `other`, tied to no launch of `session`, and returns the one most like `tensor`: by shape, name,
/// kernel and turn. Throws Error if there are none.
TensorId addReferences(session::Session& session, const session::Session& other, const std::string& fileName,
                       TensorId tensor);

} // namespace kdbg::analysis
