// Grows the tree of steps. following.cpp grows it along a difference, and selection.cpp chooses what is shown.

#include "core/explain/chain/chain.h"

#include "core/base/error.h"
#include "core/explain/chain/summaries.h"

#include <fmt/format.h>
#include <queue>

#include <algorithm>
#include <cmath>

namespace kdbg::explain {
namespace {

constexpr std::size_t kStepsExplored = 150;
constexpr std::size_t kMostUrgentSteps = 2000;
constexpr std::size_t kProgramsExplored = 12;
constexpr std::size_t kFewestAlike = 3;

/// How much of a step's claim to be shown passes to the one behind it.
double weightOf(const CellFlow& flow, const Lead& lead) {
    const Event& event = flow.eventOf(lead.cell);
    // Earlier iterations mostly repeat the one that is shown.
    const bool isEarlierIteration = flow.isCarried(lead.cell) && flow.trace()[event.scope].op == event.op;
    const double share = (1 + std::sqrt(lead.share)) / 2;
    switch (lead.kind) {
    case Lead::Kind::Data: return share * (isEarlierIteration ? 0.6 : 0.93);
    case Lead::Kind::Memory: return share * 0.9;
    case Lead::Kind::Choice: return 0.4;
    case Lead::Kind::LoadedIndex: return 0.8;
    case Lead::Kind::Index: break;
    }
    return 0;
}

/// `chosen` is the update to follow, if it is not to be the largest.
Summary summariseUpdates(const Writer& writer, std::optional<std::int64_t> chosen, std::size_t listed) {
    std::vector<Term> terms;
    terms.reserve(writer.stores.size());
    for (const Store& store : writer.stores) {
        terms.push_back({std::ssize(terms), store.value});
    }
    if (chosen && (*chosen < 0 || *chosen >= std::ssize(terms))) {
        fail("its updates are numbered 0 to {}", terms.size() - 1);
    }
    const Value& last = terms.back().value;
    Summary summary = summariseTerms(Summary::Kind::Atomic, terms,
                                     writer.after ? writer.after->valueAs(last.type) : last, {}, listed);
    summary.followed = chosen ? chosen : summary.followed;
    return summary;
}

} // namespace

Chain::Chain(Launches& launches, const GoodSession* good, const Question& question)
    : m_launches(launches), m_good(good), m_question(question) {}

Chain::NodeId Chain::add(Node node) {
    m_nodes.push_back(std::move(node));
    return m_nodes.size() - 1;
}

Chain::NodeId Chain::addCell(const FlowPtr& flow, Cell cell, std::optional<NodeId> user, const Focus& focus,
                             std::optional<Cell> goodCell) {
    MaskedTerms& masked = m_masked.try_emplace(flow.get(), *flow).first->second;
    Node node{statementOf(*flow, cell, masked, focus), flow, cell, user};
    if (m_good) {
        m_good->annotate(*flow, cell, goodCell, node);
    }
    const analysis::RecordedCall& call = flow->trace().call();
    const auto link = [&](Element& element, const std::vector<const tensor::Tensor*>& snapshots) {
        const auto argument = std::ranges::find(call.arguments, element.tensor, &session::Argument::name);
        if (argument != call.arguments.end() && snapshots[argument - call.arguments.begin()]) {
            element.snapshot = m_launches.idOf(*snapshots[argument - call.arguments.begin()]);
        }
    };
    std::ranges::for_each(node.step.reads, [&](Element& element) { link(element, call.before); });
    if (node.step.written) {
        link(*node.step.written, call.after);
    }
    m_byCell.emplace(std::pair(flow.get(), cell), m_nodes.size());
    return add(std::move(node));
}

std::optional<Chain::NodeId> Chain::addWriter(Writer writer, std::optional<NodeId> user, const std::string& what) {
    if (user && writer.hole) {
        m_holes.push_back(*writer.hole);
        // With an earlier writer, it may well be a partial update, as of a cache.
        m_nodes[*user].isAlarming = m_nodes[*user].isAlarming || (writer.stores.empty() && !writer.opaque);
        m_nodes[*user].step.notes.push_back(
            fmt::format("No store of {} reaches {}, though it writes other cells of that tensor.",
                        m_launches.describe(writer.hole->launch()), what.empty() ? "the cell" : what));
    }
    if (writer.stores.empty() && writer.opaque) {
        Step step{.kind = Step::Kind::Opaque,
                  .launch = writer.opaque,
                  .kernel = m_launches.session().launches.setupOf(*writer.opaque).kernel,
                  .notes = writer.notes};
        const bool isCopy = !step.kernel;
        step.notes.insert(
            step.notes.begin(),
            fmt::format("It wrote {}.{}", what.empty() ? "the cell" : what,
                        isCopy ? "" : " The session has no Triton IR with values for it, so the chain ends here."));
        return add({{.step = std::move(step), .isTrivial = isCopy}, nullptr, {}, user});
    }
    if (writer.stores.empty()) {
        if (user) {
            std::ranges::copy(writer.notes, std::back_inserter(m_nodes[*user].step.notes));
        }
        return std::nullopt;
    }
    return addStore(std::move(writer), user, std::nullopt);
}

Chain::NodeId Chain::addStore(Writer writer, std::optional<NodeId> user, std::optional<std::int64_t> update) {
    std::optional<Summary> updates;
    const Store* store = &writer.stores.back();
    if (store->isAtomic) {
        updates = summariseUpdates(writer, update, m_question.terms);
        store = &writer.stores[static_cast<std::size_t>(*updates->followed)];
    }
    const NodeId id =
        addCell(m_launches.flowOf(store->launch, store->program), store->lane, user, {.listed = m_question.terms});
    Node& node = m_nodes[id];
    std::ranges::copy(writer.notes, std::back_inserter(node.step.notes));
    if (updates) {
        node.step.summaries.insert(node.step.summaries.begin(), std::move(*updates));
    }
    if (writer.before) {
        node.step.notes.push_back(
            fmt::format("Before the launch, the element held {}.", textOf(writer.before->valueAs(store->value.type))));
        node.leads.push_back({Lead::Kind::Memory, store->lane});
    } else if (const Value left = writer.after && !updates ? writer.after->valueAs(store->value.type) : Value();
               differ(left, store->value)) {
        node.step.notes.push_back(
            fmt::format("The GPU left {} here. The steps show what the source computes.", textOf(left)));
        node.isAlarming = true;
    }
    node.writer = std::move(writer);
    return id;
}

std::optional<Chain::NodeId> Chain::nodeBehind(NodeId user, std::size_t lead) {
    Node& node = m_nodes[user];
    if (const auto known = node.behind.find(lead); known != node.behind.end()) {
        return known->second;
    }
    const auto [kind, cell, share] = node.leads[lead];
    std::optional<NodeId> id;
    if (kind != Lead::Kind::Memory) {
        const auto known = m_byCell.find({node.flow.get(), cell});
        id = known != m_byCell.end() ? known->second : addCell(node.flow, cell, user, {.listed = m_question.terms});
    } else if (cell == node.cell) {
        id = addWriter(m_launches.writerOf(*node.writer.before), user,
                       textOf(*node.step.written) + " before the updates");
    } else {
        id = addWriter(m_launches.writerOfLoad(*node.flow, cell), user, textOf(node.flow->elementOf(cell)));
        if (const std::optional<Location> location = id ? std::nullopt : m_launches.locationOfLoad(*node.flow, cell)) {
            m_unwritten.push_back(*location);
        }
    }
    return node.behind[lead] = id;
}

/// Of the operands that are as odd as the result, the earliest is nearest to where that began.
std::vector<bool> Chain::urgentLeads(NodeId id) {
    const Node& node = m_nodes[id];
    std::vector<bool> isUrgent(node.leads.size());
    if (!node.flow) {
        return isUrgent;
    }
    MaskedTerms& masked = m_masked.at(node.flow.get());
    const bool countsMasked =
        std::ranges::any_of(node.step.summaries, [](const Summary& it) { return it.maskedThatCount > 0; });
    const bool followsMasked = countsMasked || (node.isUrgent && masked.isMasked(node.cell));
    const int oddness = node.isUrgent ? oddnessOf(node.step.value) : 0;
    std::optional<std::size_t> earliest;
    for (std::size_t at = 0; at < node.leads.size(); ++at) {
        const auto [kind, cell, share] = node.leads[at];
        const bool isData = kind == Lead::Kind::Data;
        isUrgent[at] = isData && followsMasked &&
                       (masked.isMasked(cell) || (countsMasked && at == 0 && node.flow->isCarried(node.cell)));
        if (oddness > 0 && (isData || kind == Lead::Kind::Memory) && oddnessOf(node.flow->valueOf(cell)) == oddness &&
            (!earliest || cell < node.leads[*earliest].cell)) {
            earliest = at;
        }
    }
    if (earliest) {
        isUrgent[*earliest] = true;
    }
    return isUrgent;
}

void Chain::exploreFrom(NodeId root) {
    struct Pending {
        bool isUrgent;
        double weight;
        /// Among equals, the first comes first.
        std::int64_t order;
        NodeId user;
        std::size_t lead;

        auto operator<=>(const Pending&) const = default;
    };
    std::priority_queue<Pending> pending;
    std::set<StatementKey> seen;
    std::int64_t order = 0;
    const auto open = [&](NodeId id) {
        const std::vector<bool> isUrgent = urgentLeads(id);
        for (std::size_t at = 0; at < isUrgent.size(); ++at) {
            pending.push({isUrgent[at], m_nodes[id].weight * weightOf(*m_nodes[id].flow, m_nodes[id].leads[at]),
                          --order, id, at});
        }
    };
    const std::size_t room = kStepsExplored + std::min(m_question.steps, kMostUrgentSteps);
    for (open(root); !pending.empty();) {
        const Pending next = pending.top();
        pending.pop();
        const Node& user = m_nodes[next.user];
        const auto [kind, cell, share] = user.leads[next.lead];
        const bool isAside = user.isAside || kind == Lead::Kind::Choice;
        const bool isMemory = kind == Lead::Kind::Memory;
        const bool isWanted = next.weight > 0 && m_nodes.size() < room &&
                              (isMemory ? m_launches.tracedPrograms() < kProgramsExplored + m_question.steps / 16
                                        : !seen.contains(keyOf(*user.flow, cell)) &&
                                              (!user.isAside || tensor::isFloat(user.flow->valueOf(cell).type)));
        if (next.isUrgent ? m_nodes.size() >= kMostUrgentSteps : !isWanted) {
            continue;
        }
        const std::size_t count = m_nodes.size();
        const std::optional<NodeId> id = nodeBehind(next.user, next.lead);
        if (!id || *id < count) {
            continue;
        }
        Node& node = m_nodes[*id];
        const bool isRepeated = node.flow && !seen.insert(keyOf(*node.flow, node.cell)).second && !next.isUrgent;
        node.weight = isRepeated ? 0 : next.weight;
        node.isUrgent = next.isUrgent;
        node.isAside = isAside;
        node.isAlarming = node.isAlarming && !isAside;
        if (!isRepeated) {
            open(*id);
        }
    }
}

/// The first of three or more axes is nearly always a batch, which a cell's history does not leave.
void Chain::noteOddIndices(NodeId root) {
    const auto batchesOf = [&](const Element& element) -> std::int64_t {
        const bool hasBatch = element.snapshot && element.index && element.index->size() >= 3 && !element.isMasked;
        return hasBatch ? m_launches.session()[*element.snapshot].shape.front() : 0;
    };
    const std::optional<Element> cell = m_nodes[root].step.written;
    if (!cell || batchesOf(*cell) < 2) {
        return;
    }
    std::size_t alike = 0;
    std::vector<std::pair<NodeId, const Element*>> odd;
    for (NodeId id = 0; id < m_nodes.size(); ++id) {
        for (const Element& read : m_nodes[id].step.reads) {
            if (batchesOf(read) == batchesOf(*cell) && read.index->front() == cell->index->front()) {
                ++alike;
            } else if (batchesOf(read) == batchesOf(*cell)) {
                odd.emplace_back(id, &read);
            }
        }
    }
    if (alike < kFewestAlike || odd.size() * 2 > alike) {
        return;
    }
    for (const auto& [id, read] : odd) {
        m_nodes[id].isAlarming = true;
        m_nodes[id].step.notes.push_back(
            fmt::format("The first index of {} is not {}, as it is for the cell and for {} other loads on the chain.",
                        textOf(*read), cell->index->front(), alike));
    }
}

void Chain::explore(Writer writer) {
    writer.hole.reset();
    const std::optional<NodeId> user = m_nodes.empty() ? std::nullopt : std::optional<NodeId>(0);
    if (const std::optional<NodeId> root = addWriter(std::move(writer), user)) {
        m_nodes[*root].isUrgent = m_nodes[*root].isRequired = true;
        exploreFrom(*root);
        noteOddIndices(*root);
    }
}

void Chain::startWith(Step step, const std::optional<Location>& hole) {
    if (hole) {
        m_holes.push_back(*hole);
    }
    const NodeId id = add({{.step = std::move(step), .isTrivial = false}});
    m_nodes[id].isRequired = true;
}

void Chain::point(const FlowPtr& flow, Cell cell) {
    const std::optional<SourcePlace> statement = flow->trace().statementOf(cell.event);
    const std::int32_t iteration = flow->eventOf(cell).iteration;
    std::optional<NodeId> entry;
    for (NodeId id = 0; id < m_nodes.size(); ++id) {
        Node& node = m_nodes[id];
        entry = !entry && node.flow == flow ? id : entry;
        const bool isAsOdd = node.isAlarming || oddnessOf(node.step.value) > 0 || node.cell == cell;
        if (node.flow == flow && node.step.source == statement && node.step.iteration.value_or(-1) == iteration &&
            isAsOdd) {
            node.isRequired = true;
            return;
        }
    }
    const bool isLoad = flow->eventOf(cell).isAccess() && flow->laneOf(cell).kind == interpreter::Access::Kind::Load;
    const Cell shown = isLoad ? holderOf(*flow, cell) : cell;
    const auto known = m_byCell.find({flow.get(), shown});
    m_nodes[known != m_byCell.end() ? known->second : addCell(flow, shown, entry, {.listed = m_question.terms})]
        .isRequired = true;
}

std::vector<ChainEntry> Chain::entries() const {
    std::vector<ChainEntry> entries;
    for (const Node& node : m_nodes) {
        if (node.flow && (!node.user || m_nodes[*node.user].flow != node.flow) && node.weight > 0) {
            auto entry = std::ranges::find(entries, node.flow, &ChainEntry::flow);
            entry = entry == entries.end() ? entries.insert(entry, {node.flow}) : entry;
            entry->stores.push_back(node.cell);
            entry->isContested |=
                std::ranges::count(node.writer.stores, false, &Store::isAtomic) > 0 && node.writer.stores.size() > 1;
            entry->disagreesWithGpu |= node.writer.after && node.writer.stores.size() == 1 && !node.writer.before &&
                                       differ(node.writer.after->valueAs(node.step.value.type), node.step.value);
        }
    }
    std::ranges::stable_sort(entries, [&](const ChainEntry& first, const ChainEntry& second) {
        return m_launches.isEarlier(*first.flow->trace().call().launch, *second.flow->trace().call().launch);
    });
    return entries;
}

} // namespace kdbg::explain
