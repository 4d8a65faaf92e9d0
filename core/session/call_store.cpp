#include "core/session/call_store.h"

#include "core/session/row_reader.h"

#include <fmt/ranges.h>

namespace kdbg::session {
namespace {

constexpr const char* kCallSchema = R"sql(
CREATE TABLE call (id INTEGER PRIMARY KEY, variant INTEGER NOT NULL, grid TEXT NOT NULL, launch INTEGER,
    count INTEGER NOT NULL, source_file TEXT, source_line INTEGER, autotuner_file TEXT, autotuner_line INTEGER);
CREATE TABLE argument (id INTEGER PRIMARY KEY, call INTEGER NOT NULL, name TEXT NOT NULL, position INTEGER NOT NULL,
    type TEXT NOT NULL, bits INTEGER, address INTEGER, shape TEXT, strides TEXT, storage_address INTEGER,
    storage_bytes INTEGER, uses TEXT, next_reader TEXT NOT NULL, changed_by_trials INTEGER NOT NULL);
CREATE TABLE neighbour (call INTEGER NOT NULL, name TEXT NOT NULL, address INTEGER NOT NULL, bytes INTEGER NOT NULL);
CREATE TABLE setup_call (setup INTEGER PRIMARY KEY, call INTEGER NOT NULL);
)sql";

template <typename Numbers>
std::optional<std::string> numberListIf(bool isKnown, const Numbers& numbers) {
    return isKnown ? std::optional(fmt::to_string(fmt::join(numbers, ","))) : std::nullopt;
}

template <typename Whole, typename Part>
std::optional<Part> partOf(const std::optional<Whole>& whole, Part Whole::* part) {
    return whole ? std::optional((*whole).*part) : std::nullopt;
}

class CallWriter {
public:
    explicit CallWriter(const Database& database)
        : m_calls(database.prepare("INSERT INTO call VALUES (?,?,?,?,?,?,?,?,?)")),
          m_arguments(database.prepare("INSERT INTO argument VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)")),
          m_neighbours(database.prepare("INSERT INTO neighbour VALUES (?, ?, ?, ?)")),
          m_properties(database.prepare("INSERT INTO property VALUES (?, ?, ?, ?)")) {}

    void write(std::size_t id, const Call& call) {
        m_calls.run(id, call.kernel, numberListIf(true, call.grid), call.launch, call.count,
                    partOf(call.source, &SourcePlace::file), partOf(call.source, &SourcePlace::line),
                    partOf(call.autotuner, &SourcePlace::file), partOf(call.autotuner, &SourcePlace::line));
        writeProperties("call", id, call.properties);
        for (const Argument& argument : call.arguments) {
            write(id, argument);
        }
        for (const Neighbour& neighbour : call.neighbours) {
            m_neighbours.run(id, neighbour.name, neighbour.span.address, neighbour.span.bytes);
        }
    }

private:
    void write(std::size_t call, const Argument& argument) {
        std::vector<std::size_t> uses;
        for (const StorageUse& use : argument.usesSinceAllocation.value_or(std::vector<StorageUse>())) {
            uses.insert(uses.end(), {indexOf(use.call), use.position});
        }
        m_arguments.run(m_argumentCount, call, argument.name, argument.position, nameOf(argument.type), argument.bits,
                        argument.address, numberListIf(argument.hasShape, argument.shape),
                        numberListIf(argument.hasShape, argument.strides),
                        partOf(argument.storage, &MemorySpan::address), partOf(argument.storage, &MemorySpan::bytes),
                        numberListIf(argument.usesSinceAllocation.has_value(), uses), argument.nextReader,
                        argument.isChangedByTrials);
        writeProperties("argument", m_argumentCount++, argument.properties);
    }

    void writeProperties(std::string_view owner, std::size_t row, const Properties& properties) {
        for (const auto& [name, value] : properties) {
            m_properties.run(owner, row, name, value);
        }
    }

    Statement m_calls;
    Statement m_arguments;
    Statement m_neighbours;
    Statement m_properties;
    std::size_t m_argumentCount = 0;
};

class CallReader : RowReader {
public:
    explicit CallReader(const Database& database) : RowReader(database) {}

    StoredCalls read(std::size_t kernels) {
        forEachRow("call", "variant, grid, launch, count, source_file, source_line, autotuner_file, autotuner_line",
                   [&](const Statement& row) {
                       m_calls.push_back({.kernel = static_cast<KernelId>(indexBelow(row, 0, kernels)),
                                          .grid = optionalDim3(row, 1).value_or(Dim3()),
                                          .launch = optionalId<LaunchId>(row, 2, UINT32_MAX),
                                          .count = static_cast<std::uint64_t>(row.integer(3)),
                                          .source = placeAt(row, 4),
                                          .autotuner = placeAt(row, 6)});
                   });
        forEachRow("argument",
                   "call, name, position, type, bits, address, shape, strides, storage_address, storage_bytes, uses, "
                   "next_reader, changed_by_trials",
                   [&](const Statement& row) { readArgument(row); });
        Statement row = m_database.prepare("SELECT call, name, address, bytes FROM neighbour ORDER BY rowid");
        while (row.step()) {
            m_calls[indexBelow(row, 0, m_calls.size())].neighbours.push_back({row.text(1), spanAt(row, 2)});
        }
        readProperties();

        StoredCalls stored;
        for (row = m_database.prepare("SELECT setup, call FROM setup_call"); row.step();) {
            stored.setupCalls[indexBelow(row, 0, SIZE_MAX)] = static_cast<CallId>(indexBelow(row, 1, m_calls.size()));
        }
        stored.calls = std::make_shared<Calls>(std::move(m_calls));
        return stored;
    }

private:
    static std::optional<SourcePlace> placeAt(const Statement& row, int column) {
        const auto line = static_cast<std::uint32_t>(row.integer(column + 1));
        return row.isNull(column) ? std::nullopt : std::optional(SourcePlace{row.text(column), line});
    }

    static MemorySpan spanAt(const Statement& row, int column) {
        return {static_cast<std::uint64_t>(row.integer(column)), static_cast<std::uint64_t>(row.integer(column + 1))};
    }

    std::vector<StorageUse> usesIn(std::string_view list) const {
        const std::vector<std::int64_t> pairs = numbers(list);
        std::vector<StorageUse> uses;
        for (std::size_t at = 0; at < pairs.size(); at += 2) {
            require(at + 1 < pairs.size() && static_cast<std::uint64_t>(pairs[at]) < m_calls.size(),
                    "an argument refers to a call that is missing");
            uses.push_back({static_cast<CallId>(pairs[at]), static_cast<std::uint32_t>(pairs[at + 1])});
        }
        return uses;
    }

    void readArgument(const Statement& row) {
        const std::optional<tensor::ElementType> type = tensor::elementTypeNamed(row.view(3));
        require(type.has_value(), "an argument has an unknown element type");
        Argument argument{.name = row.text(1),
                          .position = static_cast<std::uint32_t>(row.integer(2)),
                          .type = *type,
                          .bits = optionalNumber<std::uint64_t>(row, 4),
                          .address = optionalNumber<std::uint64_t>(row, 5),
                          .hasShape = !row.isNull(6),
                          .shape = numbers(row.view(6)),
                          .strides = numbers(row.view(7)),
                          .storage = row.isNull(8) ? std::nullopt : std::optional(spanAt(row, 8)),
                          .usesSinceAllocation = row.isNull(10) ? std::nullopt : std::optional(usesIn(row.view(10))),
                          .nextReader = row.text(11),
                          .isChangedByTrials = row.integer(12) != 0};
        require(hasPossibleShape(argument), "an argument has an impossible shape");
        const std::size_t call = indexBelow(row, 0, m_calls.size());
        m_arguments.emplace_back(call, m_calls[call].arguments.size());
        m_calls[call].arguments.push_back(std::move(argument));
    }

    void readProperties() {
        Statement row =
            m_database.prepare("SELECT owner, row, name, value FROM property WHERE owner IN ('call', 'argument')");
        while (row.step()) {
            if (row.view(0) == "call") {
                m_calls[indexBelow(row, 1, m_calls.size())].properties[row.text(2)] = row.text(3);
            } else {
                const auto [call, at] = m_arguments[indexBelow(row, 1, m_arguments.size())];
                m_calls[call].arguments[at].properties[row.text(2)] = row.text(3);
            }
        }
    }

    std::vector<Call> m_calls;
    /// For each row of `argument`, its call and its place there.
    std::vector<std::pair<std::size_t, std::size_t>> m_arguments;
};

} // namespace

bool hasPossibleShape(const Argument& argument) {
    constexpr double kMostElements = 0x1p56;
    double extent = 0;
    double cells = 1;
    for (std::size_t axis = 0; axis < std::min(argument.shape.size(), argument.strides.size()); ++axis) {
        const auto length = static_cast<double>(argument.shape[axis]);
        const auto stride = static_cast<double>(argument.strides[axis]);
        if (length < 0 || stride < 0) {
            return false;
        }
        extent += std::max(length - 1, 0.0) * stride;
        cells *= std::max(length, 1.0);
    }
    return argument.shape.size() == argument.strides.size() && std::max(extent, cells) < kMostElements &&
           (argument.address || !argument.hasShape);
}

void writeCalls(const Database& database, const Session& session) {
    if (!session.calls) {
        return;
    }
    database.execute(kCallSchema);
    CallWriter writer(database);
    for (std::size_t id = 0; const Call& call : session.calls->all) {
        writer.write(id++, call);
    }
    Statement insert = database.prepare("INSERT INTO setup_call VALUES (?, ?)");
    for (std::size_t id = 0; const timeline::Setup& setup : session.launches.setups()) {
        if (setup.call) {
            insert.run(id, setup.call);
        }
        ++id;
    }
}

std::optional<CallId> StoredCalls::callOfSetup(std::size_t setup) const {
    const auto found = setupCalls.find(setup);
    return found == setupCalls.end() ? std::nullopt : std::optional(found->second);
}

void StoredCalls::checkLaunches(const Database& database, std::size_t launches) const {
    const auto lacksLaunch = [launches](const Call& call) { return call.launch && indexOf(*call.launch) >= launches; };
    if (calls && std::ranges::any_of(calls->all, lacksLaunch)) {
        database.failAsDamaged("a call refers to a launch that is missing");
    }
}

StoredCalls readCalls(const Database& database, std::size_t kernels) {
    return database.hasTable("call") ? CallReader(database).read(kernels) : StoredCalls();
}

} // namespace kdbg::session
