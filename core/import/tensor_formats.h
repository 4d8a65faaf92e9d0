#pragma once

#include "core/base/error.h"
#include "core/import/importer.h"

#include <deque>
#include <string_view>
#include <vector>

// The readers of tensor files. They throw Error without the file's name, which importTensorFiles() adds.
namespace kdbg::importer {

/// Sound data whose elements are not numbers that kdbg can show. A file of several tensors can do without it.
class UnsupportedType : public Error {
public:
    using Error::Error;
};

/// The tensors of an archive, and for each that was left out, its name and the reason.
struct ArchiveTensors {
    std::vector<tensor::Tensor> tensors;
    std::vector<std::pair<std::string, std::string>> skipped;
};

bool isNpy(std::string_view data);
/// Removes the first of the arrays that follow one another in a `.npy` file, and returns it with its header.
Bytes takeNpy(Bytes& data);
/// One array takes `name`; several are numbered after it.
std::vector<tensor::Tensor> readNpy(Bytes data, std::string_view name);

bool isZip(std::string_view data);
/// Empty if the archive holds no arrays. Throws for PyTorch's archives, which hold a pickle.
ArchiveTensors readNpz(const Bytes& data, const Progress& progress);

bool isSafetensors(std::string_view data);
ArchiveTensors readSafetensors(const Bytes& data);

/// Where a run's traced dispatches belong, by the names of their entry points. What is not here is added.
struct IreeLaunches {
    std::map<std::string, KernelId> kernels;
    /// Launches that a driver recorded, in their order.
    std::map<std::string, std::deque<LaunchId>> timed;
};

/// IREE's `2x2xf32=[1 2][3 4]`, among any other lines. Each traced dispatch adds a launch to the session.
std::vector<tensor::Tensor> readIreeText(std::string_view text, std::string_view name, session::Session& session,
                                         IreeLaunches& launches);

/// The `dense<...>` and `dense_resource<...>` constants in MLIR text, and the bit casts of them.
/// One that cannot be read adds to `problems`.
std::vector<tensor::Tensor> readDenseConstants(const Bytes& text, bool withSplats, std::vector<std::string>& problems);

/// Bytes whose type is yet to be given.
tensor::Tensor rawTensor(std::string name, const Bytes& data);

/// Gives a complex tensor, typed as its parts, a last axis for the real and the imaginary part.
void addComplexAxis(tensor::Tensor& tensor);

} // namespace kdbg::importer
