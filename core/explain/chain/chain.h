#pragma once

#include "core/explain/against/good_session.h"
#include "core/explain/explain.h"

#include <deque>

namespace kdbg::explain {

/// The stores of one program that the chain passes through.
struct ChainEntry {
    FlowPtr flow;
    std::vector<Cell> stores;
    /// Other stores write one of the same elements, in no known order.
    bool isContested = false;
    /// The GPU left another value than one of them computes.
    bool disagreesWithGpu = false;
};

/// The tree of steps behind a cell. It looks further than it shows, so as to show what matters most.
class Chain {
public:
    /// `good` may be null.
    Chain(Launches& launches, const GoodSession* good, const Question& question);

    /// A step that says why the cell has no store of its own. It comes before the next two.
    void startWith(Step step, const std::optional<Location>& hole);
    /// One of these two gives the rest of the chain.
    void explore(Writer writer);
    void follow(const Ending& difference);

    /// Makes sure that a step for the cell's statement is shown.
    void point(const FlowPtr& flow, Cell cell);
    /// In the order of their launches.
    std::vector<ChainEntry> entries() const;
    /// The loaded elements whose writers the session does not show.
    const std::vector<Location>& unwritten() const { return m_unwritten; }

    /// Those of them, or the cell itself, that a launch left out when it wrote their tensor.
    const std::vector<Location>& holes() const { return m_holes; }

    /// Chooses the steps, applies the question's expansions, and fills in `steps`, `otherLoads` and Difference::step.
    /// Throws Error if an expansion names no step.
    void finish(Explanation& explanation);

private:
    using NodeId = std::size_t;

    struct Node : Statement {
        /// Null for a Step::Kind::Opaque.
        FlowPtr flow;
        Cell cell;
        std::optional<NodeId> user;
        /// Of a store: all that wrote its element.
        Writer writer;
        /// By the position of their leads. Absent where a lead has been followed and leads nowhere.
        std::map<std::size_t, std::optional<NodeId>> behind;

        double weight = 1;
        /// It lies on the way to a NaN's origin, to masked lanes that count, or to the first difference.
        bool isUrgent = false;
        /// It only decides which data is taken.
        bool isAside = false;
        bool isRequired = false;
        bool isShown = false;
    };

    NodeId add(Node node);
    NodeId addCell(const FlowPtr& flow, Cell cell, std::optional<NodeId> user, const Focus& focus,
                   std::optional<Cell> goodCell = {});
    /// `what` names the element.
    std::optional<NodeId> addWriter(Writer writer, std::optional<NodeId> user, const std::string& what = {});
    /// `update` chooses among atomics.
    NodeId addStore(Writer writer, std::optional<NodeId> user, std::optional<std::int64_t> update);
    std::optional<NodeId> nodeBehind(NodeId user, std::size_t lead);
    std::vector<bool> urgentLeads(NodeId id);
    void exploreFrom(NodeId root);
    void noteOddIndices(NodeId root);

    static double scoreOf(const Node& node);
    void show(NodeId id, std::size_t room);
    std::vector<NodeId> shownInOrder() const;
    NodeId resolve(const std::string& id);
    void expand(NodeId id);

    Launches& m_launches;
    const GoodSession* m_good;
    const Question& m_question;
    std::deque<Node> m_nodes;
    std::map<std::pair<const CellFlow*, Cell>, NodeId> m_byCell;
    std::map<const CellFlow*, MaskedTerms> m_masked;
    std::size_t m_shownSize = 0;
    std::optional<NodeId> m_difference;
    std::vector<Location> m_unwritten;
    std::vector<Location> m_holes;
};

} // namespace kdbg::explain
