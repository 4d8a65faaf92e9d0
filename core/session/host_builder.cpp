#include "core/session/host_builder.h"

#include "core/session/operand_text.h"
#include "core/timeline/tables.h"

#include <algorithm>

namespace kdbg::session {
namespace {

/// 0 for none.
template <typename Id>
std::uint64_t codeOf(std::optional<Id> id) {
    return id ? indexOf(*id) + 1 : 0;
}

std::uint64_t keyOf(const Stack& stack) {
    return codeOf(stack.caller) << 32 | indexOf(stack.frame);
}

Hash keyOf(const HostOp& op) {
    std::string text = op.name + '\0' + textOfOperands(op.inputs) + '\0' + std::to_string(codeOf(op.caller));
    text += nameOf(op.kind);
    for (const auto& [name, value] : op.properties) {
        text.append(1, '\0').append(name).append(1, '\0').append(value);
    }
    return hashOf(text);
}

template <typename Row, typename Key, typename Ids>
auto internRow(std::vector<Row>& rows, Ids& ids, const Key& key, Row row) {
    const auto [entry, isNew] = ids.try_emplace(key, static_cast<Ids::mapped_type>(rows.size()));
    if (isNew) {
        rows.push_back(std::move(row));
    }
    return entry->second;
}

template <typename Row, typename Ids, typename Key = std::identity>
void indexRows(const std::vector<Row>& rows, Ids& ids, Key key = {}) {
    for (std::size_t id = 0; id < rows.size(); ++id) {
        ids.try_emplace(key(rows[id]), static_cast<Ids::mapped_type>(id));
    }
}

template <typename Id>
void remap(std::optional<Id>& id, const std::vector<Id>& ids) {
    if (id) {
        id = ids[indexOf(*id)];
    }
}

template <typename Work>
void forEachTimedList(HostWork& host, const Work& work) {
    work(host.calls);
    work(host.samples);
    work(host.compilations);
    work(host.tunings);
}

void sortByStart(HostWork& host) {
    forEachTimedList(host, [](auto& rows) {
        const auto startOf = [](const auto& row) { return row.start; };
        if (!std::ranges::is_sorted(rows, {}, startOf)) {
            std::ranges::stable_sort(rows, {}, startOf);
        }
    });
}

} // namespace

std::size_t HostWorkBuilder::SiteHash::operator()(const Site& site) const {
    std::uint64_t hash = 0;
    for (const std::uint64_t part :
         {codeOf(site.op), codeOf(site.stack), codeOf(site.module), codeOf(site.source), codeOf(site.fusion)}) {
        hash = (hash + part) * 0x9e37'79b9'7f4a'7c15;
    }
    return hash;
}

HostWorkBuilder::HostWorkBuilder(HostWork work) : m_work(std::move(work)) {
    const auto key = [](const auto& row) { return keyOf(row); };
    indexRows(m_work.frames, m_frames);
    indexRows(m_work.stacks, m_stacks, key);
    indexRows(m_work.ops, m_ops, key);
    indexRows(m_work.modules, m_modules);
    indexRows(m_work.fusions, m_fusions);
    indexRows(m_work.sites, m_sites);
    indexRows(m_work.threads, m_threads);
    indexRows(m_work.functions, m_functions);
}

FrameId HostWorkBuilder::intern(const Frame& frame) {
    return timeline::internIn(m_work.frames, m_frames, frame);
}

StackId HostWorkBuilder::intern(const Stack& stack) {
    return internRow(m_work.stacks, m_stacks, keyOf(stack), stack);
}

HostOpId HostWorkBuilder::intern(HostOp op) {
    const Hash key = keyOf(op);
    return internRow(m_work.ops, m_ops, key, std::move(op));
}

ModuleId HostWorkBuilder::intern(const TorchModule& module) {
    return timeline::internIn(m_work.modules, m_modules, module);
}

FusionId HostWorkBuilder::intern(const Fusion& fusion) {
    return timeline::internIn(m_work.fusions, m_fusions, fusion);
}

SiteId HostWorkBuilder::intern(const Site& site) {
    return internRow(m_work.sites, m_sites, site, site);
}

HostThreadId HostWorkBuilder::intern(const HostThread& thread) {
    return timeline::internIn(m_work.threads, m_threads, thread);
}

HostFunctionId HostWorkBuilder::intern(const HostFunction& function) {
    return timeline::internIn(m_work.functions, m_functions, function);
}

std::optional<StackId> HostWorkBuilder::join(std::optional<StackId> outer, std::optional<StackId> inner) {
    if (!outer || !inner) {
        return outer ? outer : inner;
    }
    const auto [known, isNew] = m_joined.try_emplace(codeOf(outer) << 32 | codeOf(inner), *outer);
    if (isNew) {
        for (const FrameId frame : m_work.framesOf(inner)) {
            known->second = intern(Stack{frame, known->second});
        }
    }
    return known->second;
}

Site HostWorkBuilder::located(Site site) const {
    site.source = m_work.sourceOf(site.stack);
    site.innermost = m_work.innermostOf(site.stack);
    return site;
}

std::vector<SiteId> HostWorkBuilder::addAll(const HostWork& from, std::size_t firstProcess) {
    std::vector<FrameId> frames;
    std::vector<StackId> stacks;
    std::vector<HostOpId> ops;
    std::vector<ModuleId> modules;
    std::vector<FusionId> fusions;
    std::vector<SiteId> sites;
    std::vector<HostThreadId> threads;
    std::vector<HostFunctionId> functions;
    const auto internAll = [this](const auto& rows, auto& ids, const auto& adapt) {
        for (auto row : rows) {
            adapt(row);
            ids.push_back(intern(std::move(row)));
        }
    };
    const auto asItIs = [](auto& /*row*/) {};
    internAll(from.frames, frames, asItIs);
    internAll(from.modules, modules, asItIs);
    internAll(from.functions, functions, asItIs);
    internAll(from.threads, threads, [&](HostThread& thread) {
        thread.process = static_cast<ProcessId>(indexOf(thread.process) + firstProcess);
    });
    internAll(from.stacks, stacks, [&](Stack& stack) {
        stack.frame = frames[indexOf(stack.frame)];
        remap(stack.caller, stacks);
    });
    internAll(from.ops, ops, [&](HostOp& op) { remap(op.caller, ops); });
    internAll(from.fusions, fusions, [&](Fusion& fusion) {
        for (FusedOp& op : fusion) {
            remap(op.stack, stacks);
            remap(op.module, modules);
        }
    });
    internAll(from.sites, sites, [&](Site& site) {
        remap(site.op, ops);
        remap(site.stack, stacks);
        remap(site.module, modules);
        remap(site.source, frames);
        remap(site.innermost, frames);
        remap(site.fusion, fusions);
    });

    const auto moved = [&](auto row) {
        row.thread = threads[indexOf(row.thread)];
        row.site = sites[indexOf(row.site)];
        return row;
    };
    for (HostCall call : from.calls) {
        call.function = functions[indexOf(call.function)];
        add(moved(call));
    }
    std::ranges::transform(from.samples, std::back_inserter(m_work.samples), moved);
    std::ranges::transform(from.compilations, std::back_inserter(m_work.compilations), moved);
    std::ranges::transform(from.tunings, std::back_inserter(m_work.tunings), moved);
    return sites;
}

std::shared_ptr<const HostWork> HostWorkBuilder::finish() {
    sortByStart(m_work);
    return std::make_shared<const HostWork>(std::move(m_work));
}

void moveHostTimes(HostWork& work, const std::function<void(std::int64_t&, std::int64_t, ProcessId)>& move) {
    forEachTimedList(work, [&](auto& rows) {
        for (auto& row : rows) {
            move(row.start, row.end(), work[row.thread].process);
        }
    });
    sortByStart(work);
}

void assignSites(timeline::LaunchTable& launches, const std::function<std::uint32_t(const timeline::Launch&)>& originOf,
                 const std::function<std::optional<SiteId>(std::uint32_t, const timeline::Setup&)>& siteOf) {
    std::unordered_map<std::uint64_t, timeline::SetupId> sited;
    for (timeline::Launch& launch : launches.edit()) {
        const std::uint32_t origin = originOf(launch);
        const auto [known, isNew] = sited.try_emplace(std::uint64_t{origin} << 32 | indexOf(launch.setup));
        if (isNew) {
            timeline::Setup setup = launches.setupOf(launch);
            setup.site = siteOf(origin, setup);
            known->second = launches.intern(setup);
        }
        launch.setup = known->second;
    }
}

} // namespace kdbg::session
