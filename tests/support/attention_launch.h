#pragma once

#include "core/session/session_file.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <algorithm>

namespace kdbg::test {

/// The sample's attention kernel takes rows of 32 heads of 64, with 128 queries in a program and 64 keys in an
/// iteration.
constexpr std::int64_t kAttentionStride = 2048;
constexpr std::int64_t kAttentionHead = 64;

/// Made-up values from -1 to 1 that an f16 holds exactly. `position` is that of q, k or v among the parameters.
inline double attentionInput(int position, std::int64_t token, std::int64_t column) {
    return 2 * scattered(static_cast<std::uint64_t>((token * 3 + position) * kAttentionHead + column)) - 3;
}

/// A made-up launch of the sample's real attention kernel, on one head. It has the arguments from before it ran.
/// `change` may alter a tensor's bytes.
inline session::Session attentionLaunch(std::int64_t tokens,
                                        const std::function<void(int position, std::string& data)>& change = {}) {
    const session::Session sample = session::open(sourcePath("resources/samples/example.kdbgsession"));
    const auto original = std::ranges::find(sample.kernels, "attention", &session::Kernel::name);
    session::Session session{.sources = sample.sources};
    session.add(session::Process{});
    const KernelId kernel = session.add(*original);
    for (const DocumentId id : sample.documentsOf(static_cast<KernelId>(original - sample.kernels.begin()))) {
        session::Document document = sample[id];
        document.kernel = kernel;
        session.add(std::move(document));
    }
    const Dim3 grid{static_cast<std::uint32_t>(tokens / 128), 1, 1};
    const LaunchId launch =
        session.launches.add({.setup = session.launches.intern(timeline::Setup{.kernel = kernel, .grid = grid}),
                              .track = session.launches.intern(timeline::Track{})});
    const auto add = [&](tensor::Tensor argument, int position) {
        argument.origin = {tensor::Source::Before, kernel, launch};
        argument.properties.emplace("position", std::to_string(position));
        session.add(std::move(argument));
    };
    for (int position = 0; const char* name : {"q", "k", "v", "out"}) {
        std::string data(static_cast<std::size_t>((tokens - 1) * kAttentionStride + kAttentionHead) * 2, '\0');
        for (std::int64_t cell = 0; cell < tokens * kAttentionHead; ++cell) {
            const std::int64_t token = cell / kAttentionHead;
            const std::int64_t column = cell % kAttentionHead;
            storeCode(tensor::ElementType::F16, data.data(),
                      static_cast<std::size_t>(token * kAttentionStride + column),
                      encodeFloat(tensor::ElementType::F16, attentionInput(position, token, column)).value());
        }
        if (change) {
            change(position, data);
        }
        add({.name = name,
             .type = tensor::ElementType::F16,
             .shape = {tokens, kAttentionHead},
             .strides = {kAttentionStride, 1},
             .data = makeBlob(std::move(data)),
             .properties = {{"address", std::to_string(std::uint64_t{0x10000000} << position)}}},
            position);
        ++position;
    }
    add(makeTensor(
            tensor::ElementType::I32, {}, [&](std::uint64_t) { return static_cast<double>(tokens); }, "tokens"),
        4);
    return session;
}

} // namespace kdbg::test
