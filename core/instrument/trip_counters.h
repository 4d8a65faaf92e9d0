#pragma once

#include "core/instrument/editor.h"

#include <map>

namespace kdbg::instrument {

/// Makes loops count their trips in a register. An inner loop counts on through the trips of those around it.
class TripCounters {
public:
    struct Counter {
        std::uint32_t number = 0;
        /// Trips so far, as `i32`: just before the loop, inside it, and after `outermost`.
        std::string before;
        std::string inside;
        std::string total;
        ir::OpId outermost = ir::OpId::None;
    };

    /// One more value through a loop or an `if`.
    struct Carried {
        std::string initial;
        /// One for each region.
        std::vector<std::string> arguments;
        std::vector<std::string> yields;
        std::string result;
    };

    explicit TripCounters(Editor& editor) : m_editor(editor) {}

    /// Throws Error unless a count can be carried to the loop.
    static void check(const ir::Module& module, ir::OpId loop);

    const Counter& of(ir::OpId loop);
    const std::map<ir::OpId, Counter>& all() const { return m_counters; }
    std::span<const Carried> carriedThrough(ir::OpId op) const;
    /// Edits the loops. Call it once, after every other edit, since it adds their missing terminators.
    void finish();

private:
    void extendYield(ir::BlockId block, const std::string& values, const std::string& types);
    void extendHead(ir::OpId op, const std::vector<Carried>& carried, const std::string& types);
    void extendWhileHead(ir::OpId op, const std::vector<Carried>& carried, const std::string& types);

    Editor& m_editor;
    std::map<ir::OpId, Counter> m_counters;
    std::map<ir::OpId, std::vector<Carried>> m_carried;
};

} // namespace kdbg::instrument
