#pragma once

#include "core/check/run/subject.h"

#include <deque>
#include <mutex>

// What lets several checks watch one run.
namespace kdbg::check {

/// Gives each of the interpreter's workers a copy of one observer.
template <typename Worker>
class Workers : public interpreter::Observer {
public:
    explicit Workers(Worker blank) : m_blank(std::move(blank)) {}

    Observer& forWorker() override {
        const std::scoped_lock lock(m_mutex);
        return m_all.emplace_back(m_blank);
    }
    std::deque<Worker>& all() { return m_all; }

private:
    Worker m_blank;
    std::mutex m_mutex;
    std::deque<Worker> m_all;
};

/// Tells several observers, in their order. Each is also shown the values that the others demanded.
class Together : public interpreter::Observer {
public:
    explicit Together(std::vector<Observer*> observers) : m_observers(std::move(observers)) {}

    Observer& forWorker() override {
        std::vector<Observer*> own;
        std::ranges::transform(m_observers, std::back_inserter(own), [](Observer* it) { return &it->forWorker(); });
        const std::scoped_lock lock(m_mutex);
        return *m_workers.emplace_back(std::make_unique<Together>(std::move(own)));
    }
    void onOp(const interpreter::Moment& moment, ir::OpId op) override {
        std::ranges::for_each(m_observers, [&](Observer* it) { it->onOp(moment, op); });
    }
    void onProgramEnd(const interpreter::Moment& moment) override {
        std::ranges::for_each(m_observers, [&](Observer* it) { it->onProgramEnd(moment); });
    }
    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        std::ranges::for_each(m_observers, [&](Observer* it) { it->onAccess(moment, access); });
    }
    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override {
        std::ranges::for_each(m_observers, [&](Observer* it) { it->onValue(moment, value, tile); });
    }

private:
    std::vector<Observer*> m_observers;
    std::mutex m_mutex;
    std::vector<std::unique_ptr<Together>> m_workers;
};

/// For each key, what the first program to see something saw first. `Seen` has a `spot`. Any thread may add.
template <typename Key, typename Seen>
class Sightings {
public:
    struct Entry {
        Seen first;
        /// What the last program saw first.
        Seen last;
        std::uint64_t total = 0;
    };

    void add(const Key& key, const Seen& seen, std::uint64_t amount = 1) {
        const std::scoped_lock lock(m_mutex);
        Entry& entry = m_entries.try_emplace(key, seen, seen).first->second;
        entry.first = seen.spot.isBefore(entry.first.spot) ? seen : entry.first;
        entry.last = entry.last.spot.isBefore(seen.spot) ? seen : entry.last;
        entry.total += amount;
    }
    /// For when the run has ended.
    const std::map<Key, Entry>& all() const { return m_entries; }

private:
    std::mutex m_mutex;
    std::map<Key, Entry> m_entries;
};

/// What a check needs to know of the op that makes a value, read once.
struct Maker {
    ir::OpId op = ir::OpId::None;
    triton::Op kind = triton::Op::Unknown;
    tensor::ElementType element = tensor::ElementType::I64;
    interpreter::Extent extent;

    /// Absent for a block's argument, and for a value that is not a tile of numbers.
    static std::optional<Maker> of(const ir::Module& module, ir::ValueId value);
};

/// By value. Those that a check does not watch have no op.
class Makers {
public:
    explicit Makers(const ir::Module& module) : m_module(module), m_makers(module.valueCount()) {}

    /// Does nothing for a value that has no Maker.
    void watch(ir::ValueId value);
    /// Watches each result of the kernel's ops that `wants` accepts.
    void watchAll(const Subject& subject, const std::function<bool(const Maker&)>& wants);
    const Maker* find(ir::ValueId value) const {
        return m_makers[indexOf(value)].op == ir::OpId::None ? nullptr : &m_makers[indexOf(value)];
    }
    const std::vector<ir::ValueId>& values() const { return m_values; }
    void addTo(interpreter::Demand& demand) const {
        demand.values.insert(demand.values.end(), m_values.begin(), m_values.end());
    }

private:
    const ir::Module& m_module;
    std::vector<Maker> m_makers;
    std::vector<ir::ValueId> m_values;
};

/// What an operand of the op that has just run holds. An operand that nothing defines is all zeros.
const interpreter::Tile& operandOf(const ir::Module& module, const interpreter::Moment& moment, ir::OpId op,
                                   std::size_t index);

/// A tile's cells as doubles, whatever their type.
std::vector<double> numbersOf(const interpreter::Tile& tile, tensor::ElementType element,
                              const interpreter::Extent& extent);

/// Gives these cells those values, of which the type must be able to hold each, and clears their marks.
void replaceCells(interpreter::Tile& tile, tensor::ElementType element, const interpreter::Extent& extent,
                  std::span<const std::pair<std::size_t, double>> cells);

/// "0.3125", "-inf", "nan".
std::string numberText(double number);

} // namespace kdbg::check
