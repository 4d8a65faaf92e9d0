#include "core/replay/stale_outputs.h"

#include "core/analysis/diff/argument_use.h"
#include "core/tensor/codes.h"

#include <algorithm>

namespace kdbg::replay {
namespace {

bool isUnchangedAndApart(const Job& job, const Argument& argument) {
    if (!argument.before || !argument.after || !argument.address) {
        return false;
    }
    const auto overlaps = [&](const Argument& other) {
        return &other != &argument && other.before && other.address &&
               *other.address < *argument.address + argument.before->data->size() &&
               *argument.address < *other.address + other.before->data->size();
    };
    return std::ranges::none_of(job.arguments, overlaps) &&
           argument.before->data->hash() == argument.after->data->hash();
}

char invertedByte(char byte) {
    return static_cast<char>(~byte);
}

BlobPtr withUnwrittenRestored(std::string_view content, std::string_view reference, std::string_view scrambled,
                              std::size_t width) {
    std::string restored(content);
    for (std::size_t at = 0; at < restored.size(); at += width) {
        const std::string_view unwritten = scrambled.substr(at, width);
        if (content.substr(at, width) == unwritten && reference.substr(at, width) == unwritten) {
            std::ranges::transform(unwritten, restored.data() + at, invertedByte);
        }
    }
    return makeBlob(std::move(restored));
}

} // namespace

StaleOutputs::StaleOutputs(const Job& job) : m_scrambled(job) {
    for (std::size_t position = 0; position < job.arguments.size(); ++position) {
        if (isUnchangedAndApart(job, job.arguments[position])) {
            m_positions.push_back(position);
        }
    }
    for (const Variant& variant : job.variants) {
        if (m_positions.empty() || !isTritonIr(variant.stage)) {
            m_positions.clear();
            return;
        }
        const ir::Module module(variant.code);
        std::erase_if(m_positions, [&](std::size_t position) {
            return analysis::useOf(module, job.kernel, position) != analysis::ArgumentUse::OnlyWritten;
        });
    }
    for (const std::size_t position : m_positions) {
        BlobPtr& data = m_scrambled.arguments[position].before->data;
        std::string bytes(data->readAll().view());
        std::ranges::transform(bytes, bytes.begin(), invertedByte);
        data = makeBlob(std::move(bytes));
    }
}

void StaleOutputs::restore(const Placements& placements, std::vector<std::vector<Buffers>>& runs) const {
    for (const std::size_t position : m_positions) {
        if (!placements[position]) {
            continue;
        }
        const Argument& argument = m_scrambled.arguments[position];
        const BlobPtr& scrambled = argument.before->data;
        const std::size_t buffer = placements[position]->buffer;
        const std::size_t width = tensor::bytesOf(argument.parameter.type.value_or(argument.before->type));
        BlobPtr reference;
        std::map<BlobPtr, BlobPtr> restored;
        for (std::vector<Buffers>& ofVariant : runs) {
            for (Buffers& run : ofVariant) {
                BlobPtr& content = run.try_emplace(buffer, scrambled).first->second;
                reference = reference ? reference : content;
                BlobPtr& known = restored[content];
                known = known ? known
                              : withUnwrittenRestored(content->readAll().view(), reference->readAll().view(),
                                                      scrambled->readAll().view(), width);
                content = known;
            }
        }
    }
}

} // namespace kdbg::replay
