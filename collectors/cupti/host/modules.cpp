#include "collectors/cupti/host/modules.h"

#include "collectors/common/process.h"

#include <chrono>
#include <ranges>

#include <pthread.h>

namespace kdbg::cupti::host {
namespace {

/// Python hands the GIL over within 5 ms, unless its holder is in native code, and may be waiting for this thread.
constexpr std::chrono::milliseconds kLongestWaitForGil(200);
constexpr int kMostTimeouts = 10;
constexpr unsigned long kIsDictionary = 1UL << 29;
constexpr unsigned long kIsString = 1UL << 28;
constexpr int kTakesOneArgument = 8;
/// The attribute under which torch.compile's wrapper holds the user's module.
constexpr std::string_view kCompiledChild = "_orig_mod";

/// Null in a forked child, where the lock may be held for ever.
Modules* modulesOfProcess = nullptr;

} // namespace

Modules::Modules(collector::Recorder& recorder) : m_recorder(recorder) {
    modulesOfProcess = this;
    pthread_atfork(nullptr, nullptr, [] { modulesOfProcess = nullptr; });
}

std::uint32_t Modules::find(Address module) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_named.find(module);
    return found == m_named.end() ? 0 : found->second.number;
}

std::uint32_t Modules::numberOf(const PythonApi& python, std::span<const Address> called) {
    if (called.empty()) {
        return 0;
    }
    // A new outermost module gives its own names to modules that were first called alone.
    if (const std::scoped_lock lock(m_mutex); m_named.contains(called.back())) {
        if (const auto found = m_named.find(called.front()); found != m_named.end()) {
            return found->second.number;
        }
    }
    m_python = &python;
    if (python.holdsGil()) {
        name(called);
    } else if (!askToName(called)) {
        m_recorder.warn(spool::kLeftOut, "Another thread kept Python's GIL, so some launches have no nn.Module.");
    }
    return find(called.front());
}

bool Modules::askToName(std::span<const Address> called) {
    std::unique_lock lock(m_mutex);
    if (m_isStopped || m_timeouts >= kMostTimeouts) {
        return m_isStopped;
    }
    if (!std::exchange(m_hasServer, true)) {
        collector::startThread([] { modulesOfProcess->serve(); });
    }
    const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForGil;
    const auto isIdle = [this] { return m_request.empty() && !m_isServing; };
    if (m_changed.wait_until(lock, deadline, isIdle)) {
        m_request = called;
        m_changed.notify_all();
        if (m_changed.wait_until(lock, deadline, [&] { return m_request.data() != called.data(); })) {
            // The server has the GIL, and waits for nothing. A large model takes it longer than the deadline allows.
            m_changed.wait_for(lock, 10 * kLongestWaitForGil, [this] { return !m_isServing; });
            return true;
        }
        m_request = {};
    }
    ++m_timeouts;
    return false;
}

void Modules::serve() {
    for (std::unique_lock lock(m_mutex);;) {
        m_changed.wait(lock, [this] { return !m_request.empty(); });
        m_isServing = true;
        lock.unlock();
        const int state = m_python->PyGILState_Ensure();
        lock.lock();
        const std::vector called(m_request.begin(), m_request.end());
        m_request = {};
        lock.unlock();
        // No other thread can free them while this one has the GIL.
        name(called);
        m_python->PyGILState_Release(state);
        lock.lock();
        m_isServing = false;
        m_changed.notify_all();
    }
}

void Modules::stop() {
    std::unique_lock lock(m_mutex);
    m_isStopped = true;
    m_changed.wait_for(lock, kLongestWaitForGil, [this] { return !m_isServing; });
}

// No Python code runs here: Dynamo would try to compile it, and a finaliser might call the driver.
void Modules::name(std::span<const Address> called) {
    const bool wasCollecting = m_python->PyGC_Disable() != 0;
    Address caller = 0;
    for (const Address module : std::views::reverse(called)) {
        if (std::unordered_set<Address> seen; caller != 0 && find(module) == 0) {
            nameTree(caller, pathOf(caller), seen); // It may have been added since.
        }
        if (std::unordered_set<Address> seen{caller}; find(module) == 0) {
            nameTree(module, caller ? pathOf(caller) + '.' + PythonApi::classOf(module) : rootNameOf(module), seen);
        }
        caller = module;
    }
    if (wasCollecting) {
        m_python->PyGC_Enable();
    }
}

void Modules::nameTree(Address module, const std::string& path, std::unordered_set<Address>& seen) {
    if (!seen.insert(module).second) {
        return;
    }
    assign(module, path);
    for (const auto& [name, child] : childrenOf(module)) {
        nameTree(child, name == kCompiledChild ? path : std::string(path).append(".").append(name), seen);
    }
}

std::string Modules::pathOf(Address module) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_named.find(module);
    return found == m_named.end() ? PythonApi::classOf(module) : found->second.path;
}

/// Its class, and a number if a living model has that name already.
std::string Modules::rootNameOf(Address module) {
    for (const auto& [name, child] : childrenOf(module)) {
        if (name == kCompiledChild) {
            return find(child) != 0 ? pathOf(child) : rootNameOf(child);
        }
    }
    const std::string type = PythonApi::classOf(module);
    const std::scoped_lock lock(m_mutex);
    for (int count = 1;; ++count) {
        const std::string name = count == 1 ? type : type + '#' + std::to_string(count);
        Address& holder = m_roots[name];
        if (const auto named = m_named.find(holder); named == m_named.end() || named->second.path != name) {
            holder = module;
            return name;
        }
    }
}

std::vector<std::pair<std::string, Address>> Modules::childrenOf(Address module) const {
    const PythonApi& python = *m_python;
    const auto is = [&](Object object, unsigned long kind) {
        return object && (python.PyType_GetFlags(pointerTo(PythonApi::typeOf(addressOf(object)))) & kind) != 0;
    };
    Object attributes = python.PyObject_GenericGetDict(pointerTo(module), nullptr);
    Object modules = attributes ? python.PyDict_GetItemString(attributes, "_modules") : nullptr;
    std::vector<std::pair<std::string, Address>> children;
    Object name = nullptr;
    Object child = nullptr;
    for (ssize_t at = 0; is(modules, kIsDictionary) && python.PyDict_Next(modules, &at, &name, &child);) {
        if (is(name, kIsString) && child != python.None) {
            children.emplace_back(python.text(addressOf(name)), addressOf(child));
        }
    }
    python.Py_DecRef(attributes);
    python.PyErr_Clear();
    return children;
}

void Modules::assign(Address module, const std::string& path) {
    static constexpr PythonMethod kOnFreed{"kdbg_forget_module", onFreed, kTakesOneArgument, nullptr};
    const PythonApi& python = *m_python;
    if (find(module) == 0) {
        Object address = python.PyLong_FromVoidPtr(pointerTo(module));
        Object callback = address ? python.PyCFunction_NewEx(&kOnFreed, address, nullptr) : nullptr;
        // It is released by its own callback.
        Object weakReference = callback ? python.PyWeakref_NewRef(pointerTo(module), callback) : nullptr;
        python.Py_DecRef(address);
        python.Py_DecRef(callback);
        if (!weakReference) {
            python.PyErr_Clear();
            return;
        }
    }
    spool::FieldWriter fields;
    fields.add("path", path).add("type", PythonApi::classOf(module));
    const std::scoped_lock lock(m_mutex);
    Named& named = m_named[module];
    named.path = path;
    named.number = m_numbers.number(keyOf(fields.bytes()),
                                    [&] { m_recorder.spool.append(spool::RecordType::HostModule, fields); });
}

Object Modules::onFreed(Object address, Object weakReference) {
    static const PythonApi python;
    if (Modules* modules = modulesOfProcess) {
        const std::scoped_lock lock(modules->m_mutex);
        modules->m_named.erase(addressOf(python.PyLong_AsVoidPtr(address)));
    }
    python.Py_DecRef(weakReference);
    python.Py_IncRef(python.None);
    return python.None;
}

} // namespace kdbg::cupti::host
