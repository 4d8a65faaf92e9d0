#include "core/base/text.h"
#include "core/import/xla/dump.h"
#include "core/ir/text/scanning.h"
#include "core/ir/xla_pass_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::importer::xla {
namespace {

using ir::Stage;

/// Logs one after another. They are many megabytes each, so they are joined only when they are read.
class JoinedBlob final : public Blob {
public:
    explicit JoinedBlob(std::vector<Bytes> parts) : m_parts(std::move(parts)) {}

    std::uint64_t size() const override {
        std::uint64_t total = 0;
        for (const Bytes& part : m_parts) {
            total += part.size();
        }
        return total;
    }

    Bytes read(std::uint64_t offset, std::uint64_t length) const override {
        std::string joined;
        joined.reserve(length);
        for (const Bytes& part : m_parts) {
            const std::uint64_t skipped = std::min<std::uint64_t>(offset, part.size());
            joined += part.view().substr(skipped, length - joined.size());
            offset -= skipped;
        }
        return Bytes(std::move(joined));
    }

private:
    std::vector<Bytes> m_parts;
};

/// Of a backend config, which is JSON that quotes some of its numbers.
std::string configValue(std::string_view attributes, std::string_view key) {
    const std::string quoted = fmt::format("\"{}\":", key);
    const std::size_t at = attributes.find(quoted);
    std::string_view rest = at == std::string_view::npos ? "" : attributes.substr(at + quoted.size());
    return std::string(rest.starts_with('"') ? ir::takeString(rest).value_or("") : ir::takeWord(rest, ",}"));
}

Properties propertiesOf(const ir::HloModule& hlo, const Instruction& instruction) {
    const ir::HloInstruction own = hlo[instruction.item];
    std::vector<std::string_view> opcodes;
    std::vector<ir::Frame> frames;
    for (const ir::ItemId item : hlo.fusedInto(instruction.item)) {
        const std::string_view opcode = hlo[item].opcode;
        if (opcode != "parameter" && opcode != "constant" && opcode != "bitcast" && opcode != "fusion" &&
            std::ranges::find(opcodes, opcode) == opcodes.end()) {
            opcodes.push_back(opcode);
        }
        frames = hlo.listing().frames(item).empty() ? frames : hlo.listing().frames(item);
    }
    frames = hlo.listing().frames(own.item).empty() ? frames : hlo.listing().frames(own.item);
    std::string kind = configValue(own.attributes, "kind");
    if (own.opcode != "fusion" || kind.empty()) {
        kind = own.attribute(own.opcode == "fusion" ? "kind" : "custom_call_target");
    }
    Properties properties{
        {xla_property::kModule, hlo.name()},
        {xla_property::kInstruction, std::string(own.name)},
        {xla_property::kKind, kind.empty() ? std::string(own.opcode) : kind},
        {xla_property::kShapes, hlo.signatureOf(own.item)},
        {xla_property::kOps, fmt::to_string(fmt::join(opcodes, ", "))},
        {xla_property::kPython, frames.empty() ? "" : fmt::format("{}:{}", frames[0].file, frames[0].line)},
        {xla_property::kSharedWith, fmt::to_string(fmt::join(instruction.sharedWith, ", "))},
        {"num_stages", configValue(own.attributes, "num_stages")},
        {"num_warps", configValue(own.attributes, "num_warps")}};
    std::erase_if(properties, [](const auto& property) { return property.second.empty() || property.second == "0"; });
    return properties;
}

class Documents {
public:
    Documents(session::Session& session, KernelId kernel, const Module& module, const Instruction& instruction)
        : m_session(session), m_kernel(kernel), m_module(module), m_instruction(instruction) {}

    void addAll() {
        addMade(".hlo", Stage::Hlo, m_module.hlo->excerpt(m_instruction.item));
        std::vector<const InputFile*> logs;
        std::vector<const InputFile*> dumps;
        for (const InputFile* file : m_instruction.files) {
            (file->name.find(".ttir") == std::string::npos ? logs : dumps).push_back(file);
        }
        std::ranges::stable_partition(logs, [](const InputFile* log) { return log->name.ends_with("to-triton.txt"); });
        const Bytes last = logs.empty() ? Bytes() : cleanText(logs.back()->bytes);
        const ir::TritonStages stages = ir::findTritonStages(last.view());
        for (const InputFile* file : dumps) {
            const Bytes text = cleanText(file->bytes);
            // Newer XLA writes this file before it has lowered its own dialect to Triton's.
            const bool early = !stages.ttir.empty() && text.view().find("xtile.") != std::string_view::npos;
            const Stage stage = early ? Stage::Mlir : Stage::Ttir;
            add(file->path.string(),
                file->name.find("before_validation") == std::string::npos ? stage : Stage::Frontend, makeBlob(text));
        }
        if (!m_session.documentOf(m_kernel, Stage::Ttir)) {
            addMade(".ttir", Stage::Ttir, std::string(stages.ttir.of(last.view())));
        }
        addMade(".ttgir", Stage::Ttgir, std::string(stages.ttgir.of(last.view())));
        addMade(".ll", Stage::Llvm, m_instruction.llvm);
        addMade(".ptx", Stage::Ptx, m_instruction.ptx);
        addLogs(logs);
    }

private:
    void add(std::string name, Stage stage, BlobPtr content) {
        m_session.add(session::Document{
            std::move(name), stage, m_kernel, std::move(content), {{"xla_module", m_module.hlo->name()}}});
    }

    /// A part of one of the dump's files, named after the kernel.
    void addMade(std::string_view ending, Stage stage, std::string text) {
        if (!text.empty()) {
            add(m_instruction.kernels.front().name + std::string(ending), stage, makeBlob(std::move(text)));
        }
    }

    void addLogs(const std::vector<const InputFile*>& logs) {
        std::vector<Bytes> parts;
        parts.reserve(logs.size());
        for (const InputFile* log : logs) {
            parts.push_back(cleanText(log->bytes));
        }
        if (logs.size() == 1) {
            add(logs.front()->path.string(), Stage::PassLog, makeBlob(parts.front()));
        } else if (!logs.empty()) {
            add(m_instruction.kernels.front().name + ".passes.log", Stage::PassLog,
                std::make_shared<JoinedBlob>(std::move(parts)));
        }
    }

    session::Session& m_session;
    KernelId m_kernel;
    const Module& m_module;
    const Instruction& m_instruction;
};

} // namespace

void describeKernel(session::Session& session, KernelId kernel, const Module& module, const Instruction& instruction) {
    session.kernels[indexOf(kernel)].properties.merge(propertiesOf(*module.hlo, instruction));
    Documents(session, kernel, module, instruction).addAll();
}

} // namespace kdbg::importer::xla
