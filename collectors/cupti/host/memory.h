#pragma once

#include <cstdint>
#include <cstring>

#include <sys/uio.h>
#include <unistd.h>

// Reads the structures of Python and PyTorch, whose layouts are learnt at run time.
namespace kdbg::cupti::host {

using Address = std::uintptr_t;

inline Address addressOf(const void* pointer) {
    return reinterpret_cast<Address>(pointer);
}

inline void* pointerTo(Address address) {
    return reinterpret_cast<void*>(address); // NOLINT(performance-no-int-to-ptr)
}

/// For memory that is known to be there.
template <typename Value = Address>
Value load(Address address) {
    Value value;
    std::memcpy(static_cast<void*>(&value), pointerTo(address), sizeof value);
    return value;
}

/// For any address, at the cost of a system call, which needs no privileges. Returns how many bytes could be read.
inline std::size_t peek(Address address, void* bytes, std::size_t size) {
    const iovec to{bytes, size};
    const iovec from{pointerTo(address), size};
    const ssize_t count = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
    return count > 0 ? static_cast<std::size_t>(count) : 0;
}

/// 0 where nothing can be read.
template <typename Value = Address>
Value peek(Address address) {
    Value value{};
    return peek(address, &value, sizeof value) == sizeof value ? value : Value{};
}

} // namespace kdbg::cupti::host
