#include "core/import/spool_calls.h"

#include "collectors/spool/kernel_names.h"
#include "core/base/error.h"
#include "core/session/call_properties.h"
#include "core/session/call_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace kdbg::importer {
namespace {

constexpr std::string_view kPropertyField = "property.";

Properties propertiesInFields(const spool::Fields& fields) {
    Properties properties;
    for (const auto& [name, value] : fields.all()) {
        if (name.starts_with(kPropertyField)) {
            properties.emplace(name.substr(kPropertyField.size()), value);
        } else if (name == "padding" || name == "descriptor") {
            properties.emplace(name, value);
        }
    }
    return properties;
}

std::optional<std::uint64_t> numberIfPresent(const spool::Fields& fields, std::string_view name) {
    return fields.find(name) ? std::optional(fields.number(name)) : std::nullopt;
}

session::Argument argumentInFields(const spool::Fields& fields) {
    const std::optional<tensor::ElementType> type = tensor::elementTypeNamed(fields.text("type"));
    session::Argument argument{.name = fields.text("name"),
                               .position = static_cast<std::uint32_t>(fields.number("position")),
                               .type = type.value_or(tensor::ElementType::U8),
                               .bits = numberIfPresent(fields, "bits"),
                               .address = numberIfPresent(fields, "address"),
                               .hasShape = fields.find("shape").has_value(),
                               .shape = fields.numbers("shape"),
                               .strides = fields.numbers("strides"),
                               .properties = propertiesInFields(fields)};
    if (!type || !session::hasPossibleShape(argument)) {
        fail("an argument has an unknown type or an impossible shape");
    }
    if (fields.find("storage")) {
        argument.storage = {fields.number("storage"), fields.number("storage_bytes")};
    }
    if (fields.find("uses")) {
        const std::vector<std::int64_t> pairs = fields.numbers("uses");
        std::vector<session::StorageUse>& uses = argument.usesSinceAllocation.emplace();
        for (std::size_t at = 0; at + 1 < pairs.size(); at += 2) {
            uses.push_back({static_cast<CallId>(pairs[at]), static_cast<std::uint32_t>(pairs[at + 1])});
        }
    }
    return argument;
}

std::uint32_t marksOfUse(std::uint32_t flags) {
    const auto markIf = [flags](spool::Flag flag, timeline::LaunchMark mark) { return (flags & flag) ? mark : 0U; };
    return ((flags & spool::Snapshotted) ? timeline::Snapshotted
                                         : markIf(spool::DataOverBudget, timeline::OverBudget)) |
           markIf(spool::WroteNan, timeline::WroteNan) | markIf(spool::NanScanned, timeline::NanChecked) |
           markIf(spool::NanUnscanned, timeline::NanUnchecked);
}

} // namespace

std::optional<SourcePlace> placeInFields(std::string_view fields) {
    const spool::Fields place(fields);
    return fields.empty()
               ? std::nullopt
               : std::optional(SourcePlace{place.text("file"), static_cast<std::uint32_t>(place.number("line"))});
}

void describeOrigin(const spool::Fields& fields, tensor::Tensor& tensor) {
    for (const std::string_view key : {session::kMadeByProperty, session::kLastGivenToProperty}) {
        if (fields.find(key)) {
            tensor.properties.emplace(key, spool::demangle(fields.text(key)));
        }
    }
}

void SpoolCalls::addCall(const spool::Fields& fields) {
    const std::vector<std::int64_t> grid = fields.numbers("grid");
    if (grid.size() != 3) {
        fail("a call has no grid");
    }
    session::Call call{.count = 0,
                       .source = placeInFields(fields.find("source").value_or("")),
                       .autotuner = placeInFields(fields.find("autotuner").value_or("")),
                       .properties = propertiesInFields(fields)};
    std::ranges::transform(grid, call.grid.begin(), [](auto size) { return static_cast<std::uint32_t>(size); });
    for (const auto& [name, value] : fields.all()) {
        if (name == "argument") {
            call.arguments.push_back(argumentInFields(spool::Fields(value)));
        } else if (name == "neighbour") {
            const spool::Fields neighbour(value);
            call.neighbours.push_back(
                {neighbour.text("name"), {neighbour.number("address"), neighbour.number("bytes")}});
        }
    }
    m_calls[static_cast<std::uint32_t>(fields.number("id"))] = {
        std::move(call), static_cast<std::uint32_t>(fields.number("function")),
        static_cast<std::uint32_t>(fields.number("correlation")), fields.find("without_indices").has_value()};
}

void SpoolCalls::addFact(const spool::Fields& fields) {
    std::string reader = fields.text("reader");
    if (fields.find("reading_kernel")) {
        reader = fmt::format("a PyTorch op ({})", spool::bareName(spool::demangle(fields.text("reading_kernel"))));
    }
    m_facts.push_back({static_cast<std::uint32_t>(fields.number("correlation")),
                       {.position = static_cast<std::uint32_t>(fields.number("position")),
                        .nextReader = std::move(reader),
                        .isChangedByTrials = fields.find("changed_by_trials").has_value(),
                        .properties = propertiesInFields(fields)}});
}

void SpoolCalls::settleUses() {
    std::ranges::stable_sort(m_uses, {}, &RecordedUse::correlation);
    std::vector<RecordedUse> settled;
    for (const RecordedUse& use : m_uses) {
        if (settled.empty() || settled.back().correlation != use.correlation) {
            settled.push_back(use);
        }
        settled.back().call = use.call != 0 ? use.call : settled.back().call;
        settled.back().flags |= use.flags;
    }
    std::erase_if(settled,
                  [&](const RecordedUse& use) { return (use.flags & spool::Refused) || !m_calls.contains(use.call); });
    m_uses = std::move(settled);
}

const SpoolCalls::RecordedUse* SpoolCalls::useOf(std::uint32_t correlation) const {
    const auto use = std::ranges::lower_bound(m_uses, correlation, {}, &RecordedUse::correlation);
    return use != m_uses.end() && use->correlation == correlation ? &*use : nullptr;
}

SpoolCalls::Draft* SpoolCalls::draftOf(std::uint32_t correlation) {
    const RecordedUse* use = useOf(correlation);
    return use && m_calls.at(use->call).isUsed ? &m_calls.at(use->call) : nullptr;
}

std::optional<LaunchId> SpoolCalls::launchOf(std::uint32_t correlation) const {
    const RecordedUse* use = useOf(correlation);
    return use ? use->launch : std::nullopt;
}

std::vector<std::pair<LaunchId, const SpoolCalls::Draft*>> SpoolCalls::findLaunches(session::Session& session,
                                                                                    const Launches& launches) {
    timeline::LaunchTable& table = session.launches;
    std::vector<std::pair<LaunchId, const Draft*>> found;
    for (std::uint32_t index = 0; index < table.size(); ++index) {
        timeline::Launch& launch = table.edit()[index];
        if (table.trackOf(launch).process != launches.process || !table.setupOf(launch).kernel) {
            continue;
        }
        const RecordedUse* use = launch.graphNode == 0 ? useOf(launch.correlation) : nullptr;
        const auto entry = m_calls.find(use ? use->call : launches.callOfNode(launch));
        if (entry == m_calls.end()) {
            continue;
        }
        Draft& draft = entry->second;
        if (use) {
            m_uses[static_cast<std::size_t>(use - m_uses.data())].launch = LaunchId{index};
            launch.marks |= marksOfUse(use->flags | (draft.isWithoutIndices ? spool::DataOverBudget : 0U));
        }
        if (!draft.call.launch || launch.correlation == draft.correlation) {
            draft.call.launch = LaunchId{index};
        }
        ++draft.call.count;
        draft.isUsed = true;
        found.emplace_back(LaunchId{index}, &draft);
    }
    return found;
}

void SpoolCalls::applyFacts() {
    for (const auto& [correlation, fact] : m_facts) {
        Draft* draft = draftOf(correlation);
        for (session::Argument& argument : draft ? std::span(draft->call.arguments) : std::span<session::Argument>()) {
            if (argument.position == fact.position) {
                argument.nextReader = argument.nextReader.empty() ? fact.nextReader : argument.nextReader;
                argument.isChangedByTrials = argument.isChangedByTrials || fact.isChangedByTrials;
                argument.properties.insert(fact.properties.begin(), fact.properties.end());
            }
        }
    }
    for (const RecordedUse& use : m_uses) {
        if (use.flags & spool::BeforeLost) {
            m_calls.at(use.call).call.properties.emplace(session::kBeforeLostProperty, "1");
        }
    }
}

void SpoolCalls::resolveHistory(session::Argument& argument) {
    if (!argument.usesSinceAllocation) {
        return;
    }
    for (session::StorageUse& use : *argument.usesSinceAllocation) {
        const Draft* writer = draftOf(static_cast<std::uint32_t>(use.call));
        if (!writer) {
            argument.usesSinceAllocation.reset();
            argument.nextReader.clear();
            return;
        }
        use.call = writer->id;
    }
}

void SpoolCalls::finish(session::Session& session, const Launches& launches, session::Calls& calls) {
    settleUses();
    const std::vector<std::pair<LaunchId, const Draft*>> found = findLaunches(session, launches);
    for (const RecordedUse& use : m_uses) {
        m_calls.at(use.call).isUsed |= !launches.areLimited;
    }
    std::vector<Draft*> kept;
    for (auto& [number, draft] : m_calls) {
        if (draft.isUsed || (!launches.areLimited && draft.call.properties.contains(session::kGraphProperty))) {
            kept.push_back(&draft);
        }
    }
    std::ranges::stable_sort(kept, {}, &Draft::correlation);
    for (std::size_t id = calls.all.size(); Draft* draft : kept) {
        draft->id = static_cast<CallId>(id++);
    }
    applyFacts();
    for (Draft* draft : kept) {
        session::Call& call = calls.all.emplace_back(std::move(draft->call));
        call.kernel = call.launch ? *session.launches.setupOf(*call.launch).kernel : launches.kernelOf(draft->function);
        call.count = std::max<std::uint64_t>(call.count, 1);
        std::ranges::for_each(call.arguments, [this](session::Argument& argument) { resolveHistory(argument); });
    }

    std::map<std::pair<timeline::SetupId, CallId>, timeline::SetupId> setups;
    for (const auto& [id, draft] : found) {
        timeline::Launch& launch = session.launches.edit()[indexOf(id)];
        const auto [known, isNew] = setups.try_emplace({launch.setup, draft->id});
        if (isNew) {
            timeline::Setup setup = session.launches.setupOf(launch);
            setup.call = draft->id;
            known->second = session.launches.intern(setup);
        }
        launch.setup = known->second;
    }
}

} // namespace kdbg::importer
