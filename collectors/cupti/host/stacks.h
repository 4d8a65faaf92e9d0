#pragma once

#include "collectors/cupti/host/id_table.h"
#include "collectors/cupti/host/python_frames.h"
#include "collectors/spool/host_format.h"

#include <unordered_map>

namespace kdbg::cupti::host {

/// Numbers Python's stacks, and writes each frame, stack and source file once. The caller holds a lock.
class Stacks {
public:
    explicit Stacks(spool::Writer& spool) : m_spool(spool) {}

    std::uint32_t numberOf(const PythonFrames& python, std::span<const RawFrame> frames);
    /// The stack in which `outer` has called the outermost frame of `inner`.
    std::uint32_t join(std::uint32_t outer, std::uint32_t inner);
    /// A code object is being freed, and another may get its address.
    void forget(Address code);

private:
    std::uint32_t push(const spool::HostStack& stack);
    /// 0 for one that is left out.
    std::uint32_t frameNumberOf(const PythonFrames& python, const RawFrame& frame);
    void storeSource(const std::string& path);

    spool::Writer& m_spool;
    /// By the raw frames of a whole stack.
    IdTable m_seen;
    std::unordered_map<Address, std::unordered_map<std::int64_t, std::uint32_t>> m_framesOfCode;
    IdTable m_frames;
    IdTable m_stacks;
    std::vector<spool::HostStack> m_byNumber;
    IdTable m_joined;
    IdTable m_files;
};

} // namespace kdbg::cupti::host
