#pragma once

#include "core/base/progress.h"
#include "core/instrument/measured.h"
#include "core/schedule/compare.h"
#include "core/session/selector.h"

namespace kdbg::analysis {

struct Measurement {
    /// The loop whose schedule it belongs to: of partitions that run together, the first's.
    ir::OpId loop = ir::OpId::None;
    instrument::MeasuredLoop cycles;
};

/// The loops of one document.
struct DocumentSchedules {
    DocumentId document{};
    /// The document's name, with what tells its kernel from other variants.
    std::string label;
    ir::ModulePtr module;
    std::vector<schedule::Loop> loops;
    /// From clock probes: one for each launch, program and loop.
    std::vector<Measurement> measurements;
};

/// The main loops of some documents, and how they differ.
struct ComparedSchedules {
    struct Variant {
        /// Its position among the documents. Those with no loop are left out.
        std::size_t document = 0;
        const schedule::Loop* loop = nullptr;
        /// The median time of its kernel's launches, if this is the IR that ran.
        std::optional<double> nanoseconds;
    };
    std::vector<Variant> variants;
    schedule::Comparison comparison;
};

/// The documents that show schedules: of each kernel its TTGIR, or else its latest MLIR, and all loose MLIR.
std::vector<DocumentId> scheduleDocuments(const session::Session& session, const session::Selector& selector = {});

/// Stages asked for and the target, from the metadata of the document's kernel.
schedule::Options scheduleOptions(const session::Session& session, DocumentId document);

/// Of a log of passes it takes, for each function, the last plan of the pipeliner and the last dump with a loop.
DocumentSchedules analyseSchedules(const session::Session& session, DocumentId document);

/// Of all that the selector leaves. If it names a launch, the verdicts are for that launch's grid and recorded
/// integers, over which `arguments` take precedence. Throws Error if it names a function that no document has.
std::vector<DocumentSchedules> analyseSchedules(const session::Session& session, const session::Selector& selector,
                                                const Progress& progress = {},
                                                std::span<const schedule::Argument> arguments = {});

/// The result points into the documents.
ComparedSchedules compareSchedules(const session::Session& session, std::span<const DocumentSchedules* const> documents,
                                   schedule::Baseline baseline);

} // namespace kdbg::analysis
