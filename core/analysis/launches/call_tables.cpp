#include "core/analysis/launches/call_tables.h"

#include "core/analysis/launches/table_builder.h"
#include "core/session/call_properties.h"
#include "core/session/calls.h"
#include "core/tensor/codes.h"

namespace kdbg::analysis {
namespace {

using exporter::Cell;
using exporter::Table;
using session::Session;

std::vector<CallId> callsIn(const Session& session, const session::Scope& scope) {
    std::vector<CallId> ids;
    for (std::uint32_t id = 0; session.calls && id < session.calls->all.size(); ++id) {
        if (scope.covers(session.calls->all[id].kernel) &&
            (!scope.launch() || session.launches.setupOf(*scope.launch()).call == CallId{id})) {
            ids.push_back(CallId{id});
        }
    }
    return ids;
}

struct ArgumentOfCall {
    CallId call{};
    const session::Argument* is = nullptr;
};

} // namespace

Table callTable(const Session& session, const session::Scope& scope) {
    const auto ids = std::make_shared<std::vector<CallId>>(callsIn(session, scope));
    const auto order = ids->empty() ? nullptr : std::make_shared<timeline::LaunchOrder>(session.launches);
    TableBuilder rows(ids->size(), [&session, ids](std::size_t row) -> auto& { return (*session.calls)[(*ids)[row]]; });
    using Row = const session::Call&;
    rows.add("id", [&session](Row row) { return &row - session.calls->all.data(); });
    rows.add("kernel", &session::Call::kernel);
    rows.add("name", [&session](Row row) { return session[row.kernel].name; });
    rows.add("grid", &session::Call::grid);
    rows.add("count", &session::Call::count);
    rows.add("launch", [order](Row row) { return row.launch ? order->numberOf(*row.launch) : std::nullopt; });
    rows.addPlace("", [](Row row) { return row.source ? &*row.source : nullptr; });
    rows.add("test", [](Row row) {
        return when(row.properties.contains(session::kTestProperty),
                    propertyOf(row.properties, session::kTestProperty));
    });
    return rows.take();
}

Table argumentTable(const Session& session, const session::Scope& scope) {
    const auto all = std::make_shared<std::vector<ArgumentOfCall>>();
    for (const CallId id : callsIn(session, scope)) {
        for (const session::Argument& argument : (*session.calls)[id].arguments) {
            all->push_back({id, &argument});
        }
    }
    TableBuilder rows(all->size(), [all](std::size_t row) { return (*all)[row]; });
    using Row = const ArgumentOfCall&;
    const auto storage = [](auto field) {
        return [field](Row row) { return row.is->storage ? std::optional((*row.is->storage).*field) : std::nullopt; };
    };
    rows.add("call", &ArgumentOfCall::call);
    rows.add("position", [](Row row) { return row.is->position; });
    rows.add("name", [](Row row) { return row.is->name; });
    rows.add("dtype", [](Row row) { return nameOf(row.is->type); });
    rows.add("value", [](Row row) -> Cell {
        if (!row.is->bits) {
            return {};
        }
        const long double value = tensor::decodeExactly(row.is->type, *row.is->bits & tensor::codeMask(row.is->type));
        return isFloat(row.is->type) || value > INT64_MAX ? Cell(static_cast<double>(value))
                                                          : Cell(static_cast<std::int64_t>(value));
    });
    rows.add("address", [](Row row) { return row.is->address; });
    rows.add("shape", [](Row row) { return when(row.is->hasShape, row.is->shape); });
    rows.add("strides", [](Row row) { return when(row.is->hasShape, row.is->strides); });
    rows.add("storage_address", storage(&session::MemorySpan::address));
    rows.add("storage_bytes", storage(&session::MemorySpan::bytes));
    rows.add("earlier_writes", [](Row row) {
        return row.is->usesSinceAllocation ? std::optional(row.is->usesSinceAllocation->size()) : std::nullopt;
    });
    rows.add("next_reader", [](Row row) { return when(!row.is->nextReader.empty(), row.is->nextReader); });
    rows.add("changed_by_trials", [](Row row) { return row.is->isChangedByTrials; });
    return rows.take();
}

} // namespace kdbg::analysis
