#include "core/check/run/experiment.h"

#include "core/check/run/access_cells.h"
#include "core/tensor/codes.h"

#include <algorithm>

namespace kdbg::check {
namespace {

using tensor::ElementType;

constexpr std::size_t kMostStoredCells = 1 << 21;

/// Positive, so that roots and logarithms work, and exact in bf16.
double standInAt(std::uint64_t address, ElementType element) {
    const std::uint64_t random = (address ^ address >> 17U) * 0x9e3779b97f4a7c15ULL >> 57U;
    if (tensor::isFloat(element)) {
        return 0.5 + static_cast<double>(random) / 256;
    }
    return static_cast<double>(element == ElementType::I1 ? random % 2 : random);
}

/// Supplies the stand-ins, passes what one program does on to the tweak, and keeps its stores.
class StoreRecorder : public interpreter::Observer {
public:
    StoreRecorder(const Subject& subject, const Makers& loads, const Dim3& program, Observer* tweak)
        : m_subject(subject), m_loads(loads), m_program(program), m_tweak(tweak) {}

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        if (access.kind == interpreter::Access::Kind::Load) {
            m_lacking.clear();
            if (const TensorView* const view = m_subject.viewOf(access); view && !m_subject.beforeOf(*view)) {
                AccessCells(access).forEach([&](std::size_t cell, std::uint64_t address) {
                    m_lacking.emplace_back(cell, standInAt(address, access.element));
                });
            }
        } else if (isTransfer(access) && moment.program == m_program) {
            record(moment, access);
        }
        if (m_tweak && moment.program == m_program) {
            m_tweak->onAccess(moment, access);
        }
    }

    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override {
        if (const Maker* const load = m_loads.find(value); load) {
            replaceCells(tile, load->element, load->extent, std::exchange(m_lacking, {}));
        }
        if (m_tweak && moment.program == m_program) {
            m_tweak->onValue(moment, value, tile);
        }
    }

    StoredCells cells;

private:
    void record(const interpreter::Moment& moment, const interpreter::Access& access) {
        const triton::GlobalAccess& site = m_subject.accessOf(access.op);
        const triton::Type type = triton::typeOf(m_subject.module, site.data);
        if (!type.isTile() || cells.size() >= kMostStoredCells) {
            return;
        }
        interpreter::withHeldType(type.held(), [&]<typename T>(T) {
            const interpreter::CellReader<T> in(moment.values[indexOf(site.data)], interpreter::Extent(type.shape));
            AccessCells(access).forEach([&](std::size_t cell, std::uint64_t address) {
                cells.push_back({address, static_cast<double>(in.values[cell]), in.errors[cell],
                                 !isUnknown(std::max(in.marks[cell], moment.doubt)), site.isAtomic,
                                 spotOf(moment, access.op)});
            });
        });
    }

    const Subject& m_subject;
    const Makers& m_loads;
    Dim3 m_program;
    Observer* m_tweak;

    std::vector<std::pair<std::size_t, double>> m_lacking;
};

Makers loadsWithStandIns(const Subject& subject) {
    Makers loads(subject.module);
    if (!subject.call.hasValues()) {
        const interpreter::Slice addresses = subject.sliceFor(subject.addressDemand());
        loads.watchAll(subject, [&](const Maker& maker) {
            return triton::roleOf(subject.module, maker.op) == triton::Role::Load && !addresses.movesData(maker.op);
        });
    }
    return loads;
}

interpreter::Demand withStores(const Subject& subject, const Makers& loads, interpreter::Demand demand) {
    demand.accesses = subject.addressDemand().accesses;
    loads.addTo(demand);
    bool waits = false;
    for (const triton::GlobalAccess& access : subject.code.accesses) {
        if (access.data != ir::ValueId::None) {
            demand.values.push_back(access.data);
        }
        waits = waits || (access.isAtomic && std::ranges::any_of(subject.module.results(access.op), [&](auto result) {
                              return !subject.module.uses(result).empty();
                          }));
    }
    // Making no stores spares a copy of each tensor that is changed in place.
    return subject.rereadsStores || waits ? subject.closedOverMemory(std::move(demand)) : demand;
}

double typicalSizeOf(const StoredCells& cells, ir::OpId op) {
    double sum = 0;
    double count = 0;
    for (const StoredCell& cell : cells) {
        if (cell.spot.op == op && cell.isKnown && std::isfinite(cell.value)) {
            sum += std::abs(cell.value);
            ++count;
        }
    }
    return count > 0 ? sum / count : 0;
}

} // namespace

bool StoredCell::differsFrom(const StoredCell& other, double slack) const {
    return isKnown && other.isKnown && interpreter::distanceBetween(value, other.value) > slack;
}

StoredCells lastStoresOf(StoredCells cells) {
    StoredCells last;
    for (std::size_t at = 0; at < cells.size(); ++at) {
        if (at + 1 == cells.size() || cells[at + 1].address != cells[at].address || cells[at + 1].isAtomic) {
            last.push_back(cells[at]);
        }
    }
    return last;
}

Experiment::Experiment(const Subject& subject, interpreter::Demand demand)
    : m_subject(subject), m_loads(loadsWithStandIns(subject)),
      m_kernel(subject.kernelFor(withStores(subject, m_loads, std::move(demand)))) {}

std::optional<StoredCells> Experiment::storesOf(const Dim3& program, interpreter::Observer* tweak) const {
    StoreRecorder recorder(m_subject, m_loads, program, tweak);
    // Programs that wait for each other all run, and take turns.
    const std::vector<Dim3> programs = m_kernel.communicates() ? std::vector<Dim3>() : std::vector{program};
    if (!m_subject.mayExperiment() || !m_subject.run(m_kernel, recorder, programs).stopped.empty()) {
        return std::nullopt;
    }
    std::ranges::stable_sort(recorder.cells, {}, &StoredCell::address);
    return std::move(recorder.cells);
}

std::optional<Change> firstChange(const std::optional<StoredCells>& before, const std::optional<StoredCells>& after,
                                  double share) {
    if (!before || !after) {
        return std::nullopt;
    }
    const StoredCells first = lastStoresOf(*before);
    const StoredCells second = lastStoresOf(*after);
    std::map<ir::OpId, double> sizes;
    const auto [one, other] = std::ranges::mismatch(first, second, [&](const StoredCell& a, const StoredCell& b) {
        if (a.address != b.address || !a.differsFrom(b)) {
            return a.address == b.address;
        }
        const auto [typical, isNew] = sizes.try_emplace(a.spot.op);
        typical->second =
            isNew ? std::min(typicalSizeOf(first, a.spot.op), typicalSizeOf(second, a.spot.op)) : typical->second;
        const double size = std::min(std::abs(a.value), std::abs(b.value));
        return !a.differsFrom(b, share * std::max(std::isfinite(size) ? size : 0, typical->second));
    });
    if (one != first.end() && other != second.end() && one->address == other->address) {
        return Change{*one, other->value};
    }
    if (one == first.end() && other == second.end()) {
        return std::nullopt;
    }
    return Change{other == second.end() || (one != first.end() && one->address < other->address) ? *one : *other};
}

LoadTweak::LoadTweak(const Subject& subject, ir::OpId load, const ByteSet& cells, Replacement replacement,
                     OwnStores ownStores)
    : m_subject(subject), m_load(load), m_cells(cells), m_replacement(std::move(replacement)), m_ownStores(ownStores) {}

interpreter::Demand LoadTweak::demandFor(const Subject& subject, ir::OpId load) {
    const std::span<const ir::ValueId> results = subject.module.results(load);
    return {.values = {results.begin(), results.end()}};
}

double LoadTweak::another(std::uint64_t /*address*/, double loaded, ElementType element) {
    if (tensor::isFloat(element)) {
        return loaded > 0 ? -1.5 : 1.5;
    }
    return loaded == 0 ? 1 : 0;
}

void LoadTweak::onAccess(const interpreter::Moment& /*moment*/, const interpreter::Access& access) {
    if (access.kind == interpreter::Access::Kind::Store && m_ownStores == OwnStores::Kept) {
        forEachRange(access, [&](const ByteRange& range) { m_stored.add(range); });
    } else if (access.op == m_load) {
        m_chosen.clear();
        AccessCells(access).forEach([&](std::size_t cell, std::uint64_t address) {
            if (m_cells.holds(address) && !m_stored.holds(address)) {
                m_chosen.emplace_back(cell, address);
            }
        });
    }
}

void LoadTweak::onValue(const interpreter::Moment& /*moment*/, ir::ValueId value, interpreter::Tile& tile) {
    const std::optional<Maker> load =
        m_subject.module.definingOp(value) == m_load ? Maker::of(m_subject.module, value) : std::nullopt;
    if (!load || m_chosen.empty()) {
        return;
    }
    const std::vector<double> loaded = numbersOf(tile, load->element, load->extent);
    std::vector<std::pair<std::size_t, double>> cells;
    for (const auto& [cell, address] : std::exchange(m_chosen, {})) {
        cells.emplace_back(cell, m_replacement(address, loaded.at(cell), load->element));
    }
    replaceCells(tile, load->element, load->extent, cells);
}

std::optional<Change> effectOfLoad(const Subject& subject, const Spot& load, const ByteSet& cells,
                                   const LoadTweak::Replacement& replacement, LoadTweak::OwnStores ownStores) {
    const Experiment experiment(subject, LoadTweak::demandFor(subject, load.op));
    LoadTweak tweak(subject, load.op, cells, replacement, ownStores);
    return firstChange(experiment.storesOf(load.program), experiment.storesOf(load.program, &tweak));
}

} // namespace kdbg::check
