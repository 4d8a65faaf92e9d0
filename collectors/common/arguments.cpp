#include "collectors/common/arguments.h"

#include <algorithm>
#include <cstring>

namespace kdbg::collector {
namespace {

std::optional<Argument> rawBufferAt(std::uint64_t address, const BytesFrom& bytesFrom) {
    const std::uint64_t bytes = address == 0 ? 0 : std::min(bytesFrom(address), kLargestRawBuffer);
    if (bytes == 0) {
        return std::nullopt;
    }
    return Argument{
        .type = "ui8", .address = address, .shape = {static_cast<std::int64_t>(bytes)}, .bytes = bytes, .isRaw = true};
}

std::optional<Argument> describedArgument(const spool::Fields& fields, const BytesFrom& bytesFrom) {
    std::optional<Argument> argument = Argument{.type = fields.text("type"), .value = fields.text("value")};
    if (fields.find("shape")) {
        argument->address = fields.number("address");
        argument->shape = fields.numbers("shape");
        argument->strides = fields.numbers("strides");
        argument->bytes = fields.number("bytes");
    } else if (fields.find("address")) {
        argument = rawBufferAt(fields.number("address"), bytesFrom);
    }
    if (argument) {
        argument->name = fields.text("name");
        argument->padding = fields.text("padding");
        argument->descriptor = fields.text("descriptor");
        argument->position = fields.find("position") ? std::optional(fields.number("position")) : std::nullopt;
    }
    return argument;
}

} // namespace

std::vector<Argument> describedArguments(const spool::Fields& description, const BytesFrom& bytesFrom) {
    std::vector<Argument> arguments;
    for (const auto& [name, value] : description.all()) {
        if (name != "argument") {
            continue;
        }
        if (std::optional<Argument> argument = describedArgument(spool::Fields(value), bytesFrom)) {
            arguments.push_back(std::move(*argument));
        }
    }
    return arguments;
}

void addRawParameter(std::size_t position, std::string_view bytes, const BytesFrom& bytesFrom,
                     std::vector<Argument>& arguments) {
    const std::string name = "arg" + std::to_string(position);
    bool hasPointer = false;
    for (std::size_t offset = 0; offset + sizeof(std::uint64_t) <= bytes.size(); offset += sizeof(std::uint64_t)) {
        std::uint64_t address = 0;
        std::memcpy(&address, bytes.data() + offset, sizeof address);
        if (std::optional<Argument> buffer = rawBufferAt(address, bytesFrom)) {
            buffer->name = bytes.size() == sizeof address ? name : name + '+' + std::to_string(offset);
            buffer->position = position;
            arguments.push_back(std::move(*buffer));
            hasPointer = true;
        }
    }
    // An empty structure takes one byte, and a large one has padding. Neither holds the same from run to run.
    if (!hasPointer && (bytes.size() == 2 || bytes.size() == 4 || bytes.size() == 8)) {
        arguments.push_back({.name = name,
                             .position = position,
                             .type = "ui" + std::to_string(bytes.size() * 8),
                             .value = std::string(bytes),
                             .isRaw = true});
    }
}

spool::FieldWriter& TensorBatch::add(const Argument& argument, std::string_view source, std::string content) {
    const spool::Digest digest = digestOf(content);
    m_contents[digest] = std::move(content);

    spool::FieldWriter& fields = m_tensors.emplace_back();
    fields.add("name", argument.name)
        .add("source", source)
        .add("correlation", m_correlation)
        .add("type", argument.type)
        .add("shape", argument.shape)
        .add("strides", argument.strides)
        .add("content", spool::bytesOf(digest));
    if (argument.position) {
        fields.add("position", *argument.position);
    }
    if (argument.address) {
        fields.add("address", *argument.address);
    }
    if (!argument.padding.empty()) {
        fields.add("padding", argument.padding);
    }
    if (!argument.descriptor.empty()) {
        fields.add("descriptor", argument.descriptor);
    }
    if (argument.isRaw) {
        fields.add("raw", "true");
    }
    return fields;
}

bool TensorBatch::store(Recorder& recorder) const {
    std::uint64_t cost = 0;
    for (const auto& [digest, content] : m_contents) {
        cost += recorder.hasStored(digest) ? 0 : content.size();
    }
    if (!recorder.control.spend(cost)) {
        return false;
    }
    for (const auto& [digest, content] : m_contents) {
        recorder.store(digest, content);
    }
    for (const spool::FieldWriter& tensor : m_tensors) {
        recorder.spool.append(spool::RecordType::Tensor, tensor);
    }
    return true;
}

} // namespace kdbg::collector
