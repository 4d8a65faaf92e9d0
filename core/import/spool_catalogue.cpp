#include "core/import/spool_catalogue.h"

#include "collectors/spool/format.h"
#include "collectors/spool/kernel_names.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/import/labels.h"
#include "core/ir/demangle.h"
#include "core/ir/spirv.h"

#include <algorithm>
#include <cstring>

namespace kdbg::importer {
namespace {

constexpr std::size_t kLargestCopiedContent = 256 << 10;
constexpr std::string_view kPropertyPrefix = "property.";

struct DocumentField {
    std::string_view field;
    std::string_view extension;
    ir::Stage stage;
};

constexpr auto kDocumentFields = std::to_array<DocumentField>({
    {"document.source", ".source", ir::Stage::Frontend},
    {"document.ttir", ".ttir", ir::Stage::Ttir},
    {"document.ttgir", ".ttgir", ir::Stage::Ttgir},
    {"document.llir", ".llir", ir::Stage::Llvm},
    {"document.ptx", ".ptx", ir::Stage::Ptx},
    {"document.json", ".json", ir::Stage::Metadata},
    {"document.passes", ".passes.log", ir::Stage::PassLog},
});

std::string fileNameOf(const session::Kernel& kernel, std::string_view extension) {
    return fmt::format("{}{}", spool::bareName(kernel.name), extension);
}

/// Spelled as the collectors spell it when they match patterns. Their demangler has no bound, so ours goes first.
std::string nameOfSymbol(const std::string& symbol) {
    if (symbol.empty()) {
        return "(unnamed kernel)";
    }
    return ir::demangle(symbol) == symbol ? symbol : spool::demangle(symbol);
}

} // namespace

KernelId SpoolCatalogue::kernel(const std::string& symbol, const std::optional<Hash>& binary) {
    const auto [known, isNew] = m_kernels.try_emplace({symbol, binary});
    if (isNew) {
        session::Kernel added{nameOfSymbol(symbol), binary, {}};
        if (!symbol.empty() && added.name != symbol) {
            added.properties["symbol"] = symbol;
        }
        known->second = m_session.add(std::move(added));
    }
    const KernelId id = known->second;
    addBinary(id, binary ? content(*binary) : nullptr);
    return id;
}

KernelId SpoolCatalogue::build(const std::string& symbol, const std::optional<Hash>& binary,
                               const spool::Fields& function) {
    KernelId id = kernel(symbol, binary);
    const Hash identity =
        hashOf(binary.value_or(Hash()).hex() + function.text("native") + function.text("property.driver_build_flags"));
    if (Builds& builds = m_builds[id]; !builds.first) {
        builds.first = identity;
    } else if (builds.first != identity) {
        id = kernel(symbol, identity);
        builds.later.insert(id);
        addBinary(id, binary ? content(*binary) : nullptr);
    }
    describe(id, function);
    return id;
}

void SpoolCatalogue::shareIrAmongBuilds() {
    for (const auto& [first, builds] : m_builds) {
        for (const KernelId id : builds.later) {
            for (const DocumentId document : m_session.documentsOf(first)) {
                session::Document copy = m_session[document];
                // The metadata and the binaries are the first build's own.
                if (copy.stage != ir::Stage::Metadata && copy.stage != ir::Stage::Cubin &&
                    copy.stage != ir::Stage::Other) {
                    copy.kernel = id;
                    m_session.add(std::move(copy));
                }
            }
        }
    }
}

void SpoolCatalogue::addBinary(KernelId kernel, const BlobPtr& binary) {
    if (!binary) {
        return;
    }
    const Bytes start = binary->read(0, std::min<std::uint64_t>(binary->size(), 64));
    const bool isElf = ir::looksLikeCubin(start.view());
    std::string_view extension = ir::looksLikeSpirv(start.view()) ? ".spv" : ".bin";
    if (isElf) {
        extension = ir::looksLikeZebin(start.view()) ? ".zebin" : ".cubin";
    }
    if (m_binaries.emplace(kernel, extension).second) {
        const ir::Stage stage = isElf ? ir::Stage::Cubin : ir::Stage::Other;
        m_session.add(session::Document{fileNameOf(m_session[kernel], extension), stage, kernel, binary, {}});
    }
}

DeviceId SpoolCatalogue::device(const std::string& host, const spool::Fields& description) {
    const auto [known, isNew] = m_devices.try_emplace({host, description.text("uuid")});
    if (isNew) {
        session::Device added{host, description.text("name"), {}};
        for (const auto& [name, value] : description.all()) {
            // An ordinal means something only within one process.
            if (name != "name" && name != "ordinal") {
                added.properties.emplace(name, value);
            }
        }
        known->second = m_session.add(std::move(added));
    }
    return known->second;
}

void SpoolCatalogue::addContent(const Hash& hash, const Bytes& bytes) {
    if (!m_contents.contains(hash)) {
        m_contents.emplace(hash, keepContent(bytes));
    }
}

BlobPtr SpoolCatalogue::content(const Hash& hash) const {
    const auto found = m_contents.find(hash);
    return found == m_contents.end() ? nullptr : found->second;
}

void SpoolCatalogue::addCompiled(const spool::Fields& fields) {
    const KernelId id = kernel(fields.text("name"), hashOf(fields.find("binary").value_or("")));
    for (const auto& [field, extension, stage] : kDocumentFields) {
        if (fields.find(field) && claimStage(id, stage)) {
            const BlobPtr text = makeBlob(cleanText(Bytes(fields.text(field))));
            m_session.add(session::Document{fileNameOf(m_session[id], extension), stage, id, text, {}});
        }
    }
    addBinary(id, fields.find("binary") ? makeBlob(fields.text("binary")) : nullptr);
    describe(id, fields);
}

void SpoolCatalogue::describe(KernelId id, const spool::Fields& fields) {
    if (const auto native = fields.find("native")) {
        addBinary(id, content(hashFromDigest(*native)));
    }
    for (const auto& [name, value] : fields.all()) {
        if (name.starts_with(kPropertyPrefix)) {
            m_session.kernels[indexOf(id)].properties.emplace(name.substr(kPropertyPrefix.size()), value);
        } else if (name == "disassembler" && std::ranges::find(m_disassemblers, value) == m_disassemblers.end()) {
            m_disassemblers.emplace_back(value);
        }
    }
}

void SpoolCatalogue::addSamples(KernelId kernel, const spool::Fields& fields) {
    std::vector<std::string> reasons;
    for (const auto& [name, value] : fields.all()) {
        if (name == "reason") {
            reasons.push_back(asLabel(value));
        }
    }
    Samples& samples = m_samples[kernel];
    samples.dropped += fields.number("dropped");
    spool::SampleCount count{};
    for (auto rest = fields.find("counts").value_or(""); rest.size() >= sizeof count;
         rest.remove_prefix(sizeof count)) {
        std::memcpy(&count, rest.data(), sizeof count);
        if (count.reason >= reasons.size()) {
            fail("a sample has an unknown reason");
        }
        if (count.samples > 0) {
            samples.byAddressAndReason[{count.address, reasons[count.reason]}] += count.samples;
        }
    }
}

void SpoolCatalogue::addStallProfiles() {
    for (const auto& [kernel, samples] : m_samples) {
        if (samples.byAddressAndReason.empty() && samples.dropped == 0) {
            m_session.warn(
                FindingKind::OptionUnmet,
                fmt::format("--sample: {} has no samples, because its launches ended before the GPU took one. "
                            "Sample more launches, or a larger input.",
                            spool::bareName(m_session[kernel].name)));
        }
        session::StallProfile& profile = m_session.stalls.emplace_back(kernel, "CUPTI", samples.dropped);
        for (const auto& [place, count] : samples.byAddressAndReason) {
            const auto address = place.first == spool::kElsewhere ? std::nullopt : std::optional(place.first);
            profile.counts.push_back({.address = address, .reason = place.second, .samples = count});
        }
    }
}

Hash hashFromDigest(std::string_view digest) {
    spool::Digest words{};
    if (digest.size() != sizeof words) {
        fail("a hash has {} bytes", digest.size());
    }
    std::memcpy(words.data(), digest.data(), sizeof words);
    return {words[0], words[1]};
}

BlobPtr keepContent(const Bytes& bytes) {
    return bytes.size() <= kLargestCopiedContent ? makeBlob(std::string(bytes.view())) : makeBlob(bytes);
}

} // namespace kdbg::importer
