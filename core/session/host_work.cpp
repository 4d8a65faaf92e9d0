#include "core/session/host_work.h"

#include "core/session/host_names.h"

#include <algorithm>

namespace kdbg::session {
namespace {

/// The innermost frame whose owner is `last` or one before it.
std::optional<FrameId> innermostUpTo(const HostWork& host, std::optional<StackId> stack, CodeOwner last) {
    for (; stack; stack = host[*stack].caller) {
        const FrameId frame = host[*stack].frame;
        if (host[frame].owner <= last && host[frame].line != 0) {
            return frame;
        }
    }
    return std::nullopt;
}

void appendShapes(std::string& text, const std::vector<Operand>& operands) {
    for (const Operand& operand : operands) {
        appendShapes(text, operand.items);
        if (operand.kind != OperandKind::Tensor) {
            continue;
        }
        text += (text.empty() ? "" : ", ") + operand.type + '[';
        for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
            text += (axis == 0 ? "" : ", ") + std::to_string(operand.shape[axis]);
        }
        text += ']';
    }
}

} // namespace

std::vector<FrameId> HostWork::framesOf(std::optional<StackId> stack) const {
    std::vector<FrameId> found;
    for (; stack; stack = (*this)[*stack].caller) {
        found.push_back((*this)[*stack].frame);
    }
    std::ranges::reverse(found);
    return found;
}

std::optional<FrameId> HostWork::sourceOf(std::optional<StackId> stack) const {
    const std::optional<FrameId> users = innermostUpTo(*this, stack, CodeOwner::User);
    return users ? users : innermostOf(stack);
}

std::optional<FrameId> HostWork::innermostOf(std::optional<StackId> stack) const {
    const std::optional<FrameId> found = innermostUpTo(*this, stack, CodeOwner::Library);
    return found ? found : innermostUpTo(*this, stack, CodeOwner::Framework);
}

std::optional<SourcePlace> HostWork::placeOf(std::optional<FrameId> frame) const {
    return frame ? std::optional(SourcePlace{(*this)[*frame].file, (*this)[*frame].line}) : std::nullopt;
}

std::vector<std::uint32_t> issuingCalls(const HostWork& host, const timeline::LaunchTable& launches) {
    using Entry = std::pair<std::uint64_t, std::uint32_t>;
    const auto keyOf = [](ProcessId process, std::uint32_t correlation) {
        return std::uint64_t{indexOf(process)} << 32 | correlation;
    };
    std::vector<Entry> calls;
    calls.reserve(host.calls.size());
    for (std::uint32_t position = 0; position < host.calls.size(); ++position) {
        const HostCall& call = host.calls[position];
        if (call.correlation != 0) {
            calls.emplace_back(keyOf(host[call.thread].process, call.correlation), position);
        }
    }
    if (!std::ranges::is_sorted(calls)) {
        std::ranges::sort(calls);
    }

    std::vector<std::uint32_t> found;
    found.reserve(launches.size());
    auto next = calls.begin();
    for (const timeline::Launch& launch : launches.all()) {
        const std::uint64_t key = keyOf(launches.trackOf(launch).process, launch.correlation);
        if (next == calls.end() || next->first != key) {
            next = std::ranges::lower_bound(calls, key, {}, &Entry::first);
        }
        const bool isFound = next != calls.end() && next->first == key;
        found.push_back(isFound ? next++->second : kNoHostCall);
    }
    return found;
}

std::string shapesOf(const HostOp& op) {
    std::string text;
    appendShapes(text, op.inputs);
    return text;
}

std::string_view nameOf(HostCallKind kind) {
    return kHostCallKinds.at(indexOf(kind));
}

std::string_view nameOf(HostOpKind kind) {
    return kHostOpKinds.at(indexOf(kind));
}

std::string_view nameOf(Compiler compiler) {
    return kCompilers.at(indexOf(compiler));
}

std::string_view nameOf(CodeOwner owner) {
    return kCodeOwners.at(indexOf(owner));
}

} // namespace kdbg::session
