#pragma once

#include "collectors/spool/fields.h"
#include "collectors/spool/format.h"
#include "core/session/calls.h"
#include "core/session/session.h"

#include <functional>

namespace kdbg::importer {

/// The calls of one process. Throws Error on a senseless record.
class SpoolCalls {
public:
    void addCall(const spool::Fields& fields);
    void addFact(const spool::Fields& fields);
    void add(const spool::CallUse& use) { m_uses.push_back({use}); }

    /// What only the process's launches know.
    struct Launches {
        ProcessId process{};
        /// Whether a call that has no launch may have lost it to the capture's limits.
        bool areLimited = false;
        std::function<KernelId(std::uint32_t function)> kernelOf;
        /// 0 if it is unknown.
        std::function<std::uint32_t(const timeline::Launch& launch)> callOfNode;
    };
    /// Adds the calls to `calls`, and ties the session's launches to them.
    void finish(session::Session& session, const Launches& launches, session::Calls& calls);
    /// After finish(), for a launch that has a call.
    std::optional<LaunchId> launchOf(std::uint32_t correlation) const;
    bool isEmpty() const { return m_calls.empty(); }

private:
    struct RecordedUse : spool::CallUse {
        std::optional<LaunchId> launch;
    };
    struct Draft {
        /// Its histories hold correlations in place of calls, and its count is that of the launches found so far.
        session::Call call;
        std::uint32_t function = 0;
        std::uint32_t correlation = 0;
        bool isWithoutIndices = false;
        bool isUsed = false;
        CallId id{};
    };
    struct Fact {
        std::uint32_t correlation = 0;
        /// Holds only what became known.
        session::Argument argument;
    };

    void settleUses();
    const RecordedUse* useOf(std::uint32_t correlation) const;
    /// Null unless the call is kept.
    Draft* draftOf(std::uint32_t correlation);
    /// Returns the launches that have a call, each with its draft.
    std::vector<std::pair<LaunchId, const Draft*>> findLaunches(session::Session& session, const Launches& launches);
    void applyFacts();
    void resolveHistory(session::Argument& argument);

    std::map<std::uint32_t, Draft> m_calls;
    std::vector<RecordedUse> m_uses;
    std::vector<Fact> m_facts;
};

/// Reads the fields of a line of the user's Python. Absent if there are none.
std::optional<SourcePlace> placeInFields(std::string_view fields);
/// Takes `made_by` and `last_given_to`.
void describeOrigin(const spool::Fields& fields, tensor::Tensor& tensor);

} // namespace kdbg::importer
