#pragma once

#include "core/instrument/layout.h"
#include "core/instrument/trip_counters.h"

namespace kdbg::instrument {

/// Where new code goes, and which record it writes.
struct Spot {
    ir::BlockId block = ir::BlockId::None;
    std::uint32_t offset = 0;
    /// The loop whose trips number the rows; None for the fixed part.
    ir::OpId loop = ir::OpId::None;
    /// The row is this many after the current trip's or, in the prologue, after that of the loop's first.
    int ahead = 0;
    bool isPrologue = false;
};

/// Edits a kernel so that the chosen programs write to a buffer.
class Recorder {
public:
    /// `layout` must be complete before the first record is opened.
    Recorder(const ir::Module& module, const Layout& layout);

    Editor& editor() { return m_editor; }
    TripCounters& counters() { return m_counters; }

    struct Record {
        /// A `!tt.ptr<i8>`.
        std::string pointer;
        /// An `i1`: whether this program has a record to write there.
        std::string isDue;
    };
    Record findRecord(Code& code, const Site& site, const Spot& spot);
    /// Begins a block that runs only if the record is due, and returns its pointer. The caller closes it with "}".
    std::string openRecord(Code& code, const Site& site, const Spot& spot);
    /// `pointer` moved on by some bytes, as a pointer to `element`.
    static std::string fieldAt(Code& code, const std::string& pointer, std::uint64_t offset, std::string_view element);

    /// The whole edited text.
    std::string finish(std::optional<std::uint32_t> registers);

private:
    struct Program {
        std::string isChosen;
        /// Its place among the chosen, or -1, as `i64`.
        std::string place;
    };

    /// The program that runs the code.
    Program identify(Code& code) const;
    Program match(Code& code, const std::array<std::string, 3>& ids) const;
    std::string bufferIn(ir::BlockId block);
    void storeCounts();
    void limitRegisters(std::uint32_t registers);

    const ir::Module& m_module;
    const Layout& m_layout;
    ir::OpId m_function;
    /// Whether only the chosen programs run the edited body.
    bool m_copiesBody;
    Editor m_editor;
    TripCounters m_counters{m_editor};
    std::vector<ir::OpId> m_capturing;
};

} // namespace kdbg::instrument
