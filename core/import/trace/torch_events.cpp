#include "core/import/trace/torch_events.h"

#include "core/base/ascii.h"
#include "core/import/trace/json_text.h"

namespace kdbg::importer::trace {

void TorchEvents::noteRange(const Event& event, std::size_t range) {
    using enum Field;
    if (event[InputDims].empty() && event[Sequence].empty()) {
        return;
    }
    Op op{static_cast<std::uint32_t>(range), 0, event[Sequence].empty() ? -1 : integerOf(event[Sequence]).value_or(-1)};
    if (!event[InputDims].empty()) {
        const auto [known, isNew] = m_inputIds.try_emplace(event.inputs, static_cast<std::uint32_t>(m_inputs.size()));
        if (isNew) {
            m_inputs.push_back({std::string(event[InputDims]), std::string(event[InputTypes]),
                                std::string(event[InputStrides]), std::string(event[InputValues])});
        }
        op.inputs = known->second;
    }
    m_ops.push_back(op);
}

void TorchEvents::noteCopy(const Event& event, std::size_t launch) {
    if (contains(event[Field::Name], "Pageable")) {
        m_pageable.push_back(static_cast<LaunchId>(launch));
    }
}

TorchEvents::Op TorchEvents::opOf(std::size_t range) const {
    const auto found = std::ranges::lower_bound(m_ops, range, {}, &Op::range);
    return found != m_ops.end() && found->range == range ? *found : Op();
}

} // namespace kdbg::importer::trace
