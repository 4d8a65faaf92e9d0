#include "core/profile/work/library_work.h"

#include "core/base/error.h"
#include "core/base/properties.h"
#include "core/import/xla/xla.h"
#include "core/ir/origins.h"
#include "core/profile/work/hlo_work.h"
#include "core/profile/work/op_work.h"
#include "core/profile/work/operands.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::profile {
namespace {

/// Reads each document once.
class HloDocuments {
public:
    explicit HloDocuments(const session::Session& session) : m_session(session) {}

    /// The instruction that a launch was tied to.
    std::optional<Work> workOf(const session::HostOp& op, std::string_view kernel) {
        // A library's kernel that several instructions run may have been launched for any of them.
        if (op.properties.contains("doubt") && propertyOf(op.properties, "opcode") != "fusion") {
            return std::nullopt;
        }
        const std::string file = fmt::format("module_{:0>4}.{}.", propertyOf(op.properties, "hlo_module_number"),
                                             propertyOf(op.properties, "hlo_module"));
        const auto [known, isNew] = m_instructions.try_emplace(file);
        if (isNew) {
            known->second = instructionsIn(file);
        }
        const auto instruction = known->second.find(op.name);
        return instruction == known->second.end()
                   ? std::nullopt
                   : workOfHlo(*instruction->second.first, instruction->second.second, kernel);
    }

    /// The instruction that the kernel was tied to, which is the last of its own document.
    std::optional<Work> workOf(KernelId id) {
        namespace key = importer::xla_property;
        const session::Kernel& kernel = m_session[id];
        // Fusions that share a kernel are the same, but a library's kernel may serve products of any size.
        if (!kernel.properties.contains(key::kInstruction) ||
            (kernel.properties.contains(key::kSharedWith) && !kernel.properties.contains(key::kOps))) {
            return std::nullopt;
        }
        const ir::HloModule* hlo = read(m_session.documentOf(id, ir::Stage::Hlo));
        const std::uint32_t items = hlo ? hlo->listing().itemCount() : 0;
        return items == 0 ? std::nullopt : workOfHlo(*hlo, ir::ItemId{items - 1}, kernel.name);
    }

private:
    using Instructions = std::map<std::string_view, std::pair<const ir::HloModule*, ir::ItemId>>;

    /// By name, of the optimised module whose file's name begins so.
    Instructions instructionsIn(std::string_view file) {
        const auto document = std::ranges::find_if(m_session.documents, [&](const session::Document& each) {
            return each.stage == ir::Stage::Hlo && ir::baseName(each.name).starts_with(file) &&
                   each.name.ends_with("after_optimizations.txt");
        });
        Instructions instructions;
        const ir::HloModule* hlo = document == m_session.documents.end()
                                       ? nullptr
                                       : read(static_cast<DocumentId>(document - m_session.documents.begin()));
        for (const ir::ItemId item : hlo ? hlo->scheduled() : std::vector<ir::ItemId>()) {
            instructions[(*hlo)[item].name] = {hlo, item};
        }
        return instructions;
    }

    const ir::HloModule* read(std::optional<DocumentId> document) {
        if (!document) {
            return nullptr;
        }
        const auto [module, isNew] = m_modules.try_emplace(*document);
        try {
            if (isNew) {
                module->second =
                    std::make_unique<ir::HloModule>(ir::listingOf(m_session[*document].content, ir::Stage::Hlo));
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): HLO that cannot be read leaves the work unknown
        }
        return module->second.get();
    }

    const session::Session& m_session;
    std::map<std::string, Instructions> m_instructions;
    std::map<DocumentId, std::unique_ptr<ir::HloModule>> m_modules;
};

} // namespace

LibraryWork::LibraryWork(const Recording& recording, const std::vector<SetupTotal>& setups)
    : m_session(recording.session), m_opOfSetup(setups.size()) {
    const session::HostWork* host = m_session.host.get();
    for (std::size_t id = 0; id < setups.size(); ++id) {
        const timeline::Setup& setup = m_session.launches.setups()[id];
        const auto hostOp = host && setup.site ? (*host)[*setup.site].op : std::nullopt;
        if (setups[id].whole.launches > 0) {
            Op& op = hostOp ? m_ops[{indexOf(*hostOp), std::nullopt}] : m_ops[{std::nullopt, setup.kernel}];
            op.all += setups[id].whole;
            op.kernels[setup.kernel] += setups[id].whole;
            m_opOfSetup[id] = &op;
        }
    }
    std::map<session::ModuleId, double> weights;
    for (const timeline::Setup& setup : m_session.launches.setups()) {
        if (const double bytes = weightBytesOf(setup); bytes > 0) {
            weights[*(*host)[*setup.site].module] = bytes;
        }
    }
    for (const auto& [module, bytes] : weights) {
        m_weightBytes += bytes;
    }
    HloDocuments documents(m_session);
    for (auto& [key, op] : m_ops) {
        const std::optional<KernelId> main =
            std::ranges::max_element(op.kernels, {}, [](const auto& each) { return each.second.ns; })->first;
        const std::string_view name = main ? std::string_view(m_session[*main].name) : std::string_view();
        if (key.first) {
            const session::HostOp& hostOp = host->ops[*key.first];
            op.work = hostOp.kind == session::HostOpKind::Hlo ? documents.workOf(hostOp, name) : workOfOp(hostOp, name);
            op.hasTwoProducts = hostOp.name == "aten::convolution_backward";
        } else if (main) {
            op.work = documents.workOf(*main);
        }
    }
}

double LibraryWork::weightBytesOf(const timeline::Setup& setup) const {
    const session::HostWork* host = m_session.host.get();
    const session::Site* site = host && setup.site ? &(*host)[*setup.site] : nullptr;
    if (!site || !site->op || !site->module || site->isBackward || !(*host)[*site->module].type.ends_with("Linear")) {
        return 0;
    }
    const session::HostOp& op = (*host)[*site->op];
    const bool hasBias = op.name == "aten::addmm";
    const std::optional<OpTensor> weight =
        hasBias || op.name == "aten::mm" ? tensorAt(op, hasBias ? 2 : 1) : std::nullopt;
    return weight ? weight->bytes() : 0;
}

void LibraryWork::allowForWeights(timeline::SetupId setup, const Peaks& peaks, Limit& limit) const {
    if (!peaks.l2Bytes || !peaks.memoryBytesPerSecond || m_weightBytes <= 2 * static_cast<double>(*peaks.l2Bytes)) {
        return;
    }
    const double ns = 1e9 * weightBytesOf(m_session.launches.setups()[indexOf(setup)]) / *peaks.memoryBytesPerSecond;
    limit.memoryNs = std::max(limit.memoryNs, ns);
    if (ns > limit.ns) {
        limit.ns = ns;
        limit.bound = Limit::Bound::Memory;
    }
}

const Work* LibraryWork::ofCall(timeline::SetupId setup) const {
    const Op* op = m_opOfSetup[indexOf(setup)];
    return op && op->work ? &*op->work : nullptr;
}

std::optional<Work> LibraryWork::ofLaunch(timeline::SetupId setup) const {
    const Op* op = m_opOfSetup[indexOf(setup)];
    if (op == nullptr) {
        return std::nullopt;
    }
    // A library may choose another kernel now and then, as for an address that is not aligned.
    const Tally& own = op->kernels.at(m_session.launches.setups()[indexOf(setup)].kernel);
    const bool isAlone = op->all.launches == op->all.calls;
    const bool isMain = own.launches <= std::max<std::uint64_t>(op->all.calls, 1) && 10 * own.ns >= 8 * op->all.ns &&
                        !op->hasTwoProducts;
    return isAlone || isMain ? op->work : std::nullopt;
}

} // namespace kdbg::profile
