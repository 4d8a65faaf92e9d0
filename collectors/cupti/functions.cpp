#include "collectors/cupti/functions.h"

#include "collectors/cupti/print_calls.h"
#include "collectors/spool/kernel_names.h"

#include <algorithm>

namespace kdbg::cupti {
namespace {

constexpr std::size_t kLargestStoredBinary = 16 << 20;

thread_local std::optional<std::uint32_t> loadedDuringCall;

std::size_t hashOf(std::string_view symbol) {
    return std::hash<std::string_view>()(symbol);
}

// These print only when they fail, in ways that their code does not always show.
bool isLibraryKernel(std::string_view symbol) {
    return symbol.find("N2at6native") != std::string_view::npos || symbol.find("N7cutlass") != std::string_view::npos;
}

} // namespace

Functions::Functions(Recorder& recorder)
    : m_recorder(recorder), m_snapshotPatterns(listIn(spool::kSnapshotVariable, '\n')),
      m_samplePatterns(listIn(spool::kSampleVariable, '\n')) {}

void Functions::moduleLoaded(const CUpti_ModuleResourceData& module) {
    if (!module.pCubin) {
        return;
    }
    const std::string_view image(module.pCubin, module.cubinSize);
    const CubinContents contents = readCubin(image);
    Module loaded{.digest = digestOf(image), .isCollective = contents.isCollective};
    for (const CubinKernel& kernel : contents.kernels) {
        loaded.kernels[hashOf(kernel.symbol)] = kernel.printing;
    }
    // A line table marks the user's own code. Libraries' binaries are large, and link to no source.
    if (contents.hasLineTable && image.size() <= kLargestStoredBinary) {
        m_recorder.store(loaded.digest, image);
    }
    loadedDuringCall = module.moduleId;
    const std::scoped_lock lock(m_mutex);
    m_modules[module.moduleId] = std::move(loaded);
}

void Functions::moduleUnloading(std::uint32_t moduleId) {
    const std::scoped_lock lock(m_mutex);
    const auto module = m_modules.find(moduleId);
    if (module == m_modules.end()) {
        return;
    }
    // The driver will hand out these addresses again.
    std::erase_if(m_byHandle, [&](const auto& entry) {
        return !entry.second->hasBinary || moduleOf(entry.first, hashOf(entry.second->symbol)) == &module->second;
    });
    const auto isInModule = [&](const auto& entry) { return entry.second == moduleId; };
    std::erase_if(m_functionModules, isInModule);
    std::erase_if(m_moduleIds, isInModule);
    m_modules.erase(module);
}

void Functions::beginModuleCall() {
    loadedDuringCall.reset();
}

void Functions::endModuleCall(CUmodule module, CUfunction function) {
    const std::scoped_lock lock(m_mutex);
    if (loadedDuringCall) {
        m_moduleIds[module] = *loadedDuringCall;
    }
    if (const auto id = m_moduleIds.find(module); function && id != m_moduleIds.end()) {
        m_functionModules[function] = id->second;
    }
}

Functions::Found Functions::find(CUfunction handle, const char* symbol) {
    const std::scoped_lock lock(m_mutex);
    Function*& known = m_byHandle[handle];
    if (known) {
        return {*known, false};
    }
    Function& function = m_functions.emplace_back();
    known = &function;
    function.id = static_cast<std::uint32_t>(m_functions.size());
    function.symbol = symbol ? symbol : "";
    const std::string name = spool::demangle(function.symbol);
    const auto matches = [&](const std::string& pattern) { return spool::matchesKernel(pattern, name); };
    function.wantsSnapshots = std::ranges::any_of(m_snapshotPatterns, matches);
    function.wantsSamples = std::ranges::any_of(m_samplePatterns, matches);
    if (function.wantsSnapshots || function.wantsSamples) {
        function.launchCount = &m_launchCounts[name];
    }
    m_hasCollectives = m_hasCollectives || isCollective(function.symbol);
    loadedDuringCall.reset();
    describe(handle, function);
    return {function, true};
}

bool Functions::knowsModuleOf(CUfunction handle) {
    const std::scoped_lock lock(m_mutex);
    return m_functionModules.contains(handle);
}

void Functions::seekBinary(CUfunction handle, Function& function) {
    const std::scoped_lock lock(m_mutex);
    if (const auto module = loadedDuringCall ? m_modules.find(*loadedDuringCall) : m_modules.end();
        module != m_modules.end() && module->second.kernels.contains(hashOf(function.symbol))) {
        m_functionModules[handle] = module->first;
    }
    describe(handle, function);
}

// Without word from the driver, the symbol decides, but only if all that define it are one binary.
const Functions::Module* Functions::moduleOf(CUfunction handle, std::size_t symbolHash) const {
    if (const auto id = m_functionModules.find(handle); id != m_functionModules.end()) {
        const auto module = m_modules.find(id->second);
        return module == m_modules.end() ? nullptr : &module->second;
    }
    const Module* only = nullptr;
    for (const auto& [id, module] : m_modules) {
        if (module.kernels.contains(symbolHash)) {
            if (only && only->digest != module.digest) {
                return nullptr;
            }
            only = &module;
        }
    }
    return only;
}

void Functions::decidePrinting(Function& function, Printing printing, bool isInCollectiveModule) {
    const spool::Control& control = m_recorder.control;
    if (printing == Printing::Never || control.printBufferBytes == 0) {
        return;
    }
    // Waiting for a collective could deadlock with the process that has yet to join it.
    if (isInCollectiveModule || isCollective(function.symbol)) {
        if (printing == Printing::Deliberately) {
            m_recorder.warn(spool::kPrintsUntied,
                            function.symbol +
                                " seems to communicate with other GPUs, so kdbg does not wait for it. Its "
                                "prints are not tied to launches, and get only the default print buffer.");
        }
        return;
    }
    function.canPrint = true;
    function.mayBeSilent = printing == Printing::Possibly && !control.isPrintBufferGiven;
    function.prints = printing != Printing::OnFailure && !isLibraryKernel(function.symbol);
}

void Functions::describe(CUfunction handle, Function& function) {
    spool::FieldWriter fields;
    fields.add("id", function.id).add("symbol", function.symbol);
    const std::size_t symbolHash = hashOf(function.symbol);
    if (const Module* module = moduleOf(handle, symbolHash)) {
        fields.add("binary", spool::bytesOf(module->digest));
        if (const auto kernel = module->kernels.find(symbolHash); kernel != module->kernels.end()) {
            decidePrinting(function, kernel->second, module->isCollective);
        }
        function.hasBinary = true;
    }
    m_recorder.spool.append(spool::RecordType::Function, fields);
}

} // namespace kdbg::cupti
