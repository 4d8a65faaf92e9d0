#pragma once

#include "core/base/blob.h"
#include "core/base/finding.h"
#include "core/base/ids.h"
#include "core/ir/stage.h"
#include "core/tensor/tensor.h"
#include "core/timeline/launch_table.h"
#include "core/timeline/range_table.h"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kdbg::session {

struct Calls;
struct HostWork;

struct Process {
    std::string host;
    std::int64_t pid = 0;
    Properties properties;
};

struct Device {
    std::string host;
    std::string name;
    Properties properties;
};

/// One compiled variant of a kernel. Variants may share a name; the binary's hash tells them apart.
struct Kernel {
    std::string name;
    /// Absent for loose IR, and where the driver did not show the binary.
    std::optional<Hash> binary;
    /// The compiler's metadata under its own keys, such as `num_stages`, `num_warps` and `shared`.
    Properties properties;
};

/// IR, assembly or a binary. Text is stored as cleanText() gives it.
struct Document {
    /// The file's name, or its path as the user gave it.
    std::string name;
    ir::Stage stage = ir::Stage::Other;
    std::optional<KernelId> kernel;
    BlobPtr content;
    Properties properties;
};

/// The bytes of an Output that one launch printed.
struct PrintSpan {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    LaunchId launch{};
};

/// What the target wrote, or a saved log.
struct Output {
    /// "stdout", "stderr", or the log's file name.
    std::string name;
    BlobPtr text;
    std::vector<PrintSpan> spans;
};

/// How often sampling found a warp at one place for one reason.
struct StallCount {
    /// The instruction's offset in its function. Without it, `file` and `line` give the place.
    std::optional<std::uint64_t> address;
    std::string file;
    std::uint32_t line = 0;
    /// As CUPTI names it, such as "long_scoreboard". "selected" means that the warp was not stalled.
    std::string reason;
    std::uint64_t samples = 0;

    bool operator==(const StallCount&) const = default;
};

/// The PC samples of one kernel.
struct StallProfile {
    KernelId kernel{};
    /// What took them, such as "CUPTI" or "Nsight Compute".
    std::string tool;
    std::uint64_t dropped = 0;
    std::vector<StallCount> counts;

    bool operator==(const StallProfile&) const = default;
};

/// A place that someone marked, and what they wrote about it. Any part of the place may be absent.
struct Bookmark {
    std::string note;
    std::optional<KernelId> kernel;
    std::optional<LaunchId> launch;
    std::optional<OpRef> op;
    std::optional<std::int64_t> iteration;
    std::optional<Dim3> program;
    std::optional<TensorId> tensor;
    std::optional<tensor::Shape> element;

    bool operator==(const Bookmark&) const = default;
};

/// All that kdbg knows about one run or one set of files. Ids are positions in these lists, which only grow.
struct Session {
    /// Such as `command`, `folder`, `host`, `started` and `exit_status`.
    Properties properties;
    std::vector<Process> processes;
    std::vector<Device> devices;
    std::vector<Kernel> kernels;
    std::vector<Document> documents;
    /// Source files, by the path that locations give.
    std::map<std::string, BlobPtr, std::less<>> sources;
    timeline::LaunchTable launches;
    timeline::RangeTable ranges;
    /// Null unless the arguments of launches were recorded.
    std::shared_ptr<const Calls> calls;
    /// Null unless the host's side of launches was recorded.
    std::shared_ptr<const HostWork> host;
    std::vector<Output> outputs;
    std::vector<tensor::Tensor> tensors;
    std::vector<StallProfile> stalls;
    /// Records known to have been dropped.
    std::uint64_t lost = 0;
    /// When they were dropped, for those of which that is known.
    std::vector<timeline::Loss> losses;
    /// What capture and the importers noticed. analysis::gatherFindings() adds what can be worked out later.
    std::vector<Finding> findings;
    /// The app opens a session at the last one.
    std::vector<Bookmark> bookmarks;

    const Process& operator[](ProcessId id) const { return processes[indexOf(id)]; }
    const Device& operator[](DeviceId id) const { return devices[indexOf(id)]; }
    const Kernel& operator[](KernelId id) const { return kernels[indexOf(id)]; }
    const Document& operator[](DocumentId id) const { return documents[indexOf(id)]; }
    const tensor::Tensor& operator[](TensorId id) const { return tensors[indexOf(id)]; }

    ProcessId add(Process process);
    DeviceId add(Device device);
    KernelId add(Kernel kernel);
    DocumentId add(Document document);
    TensorId add(tensor::Tensor tensor);
    /// Does nothing if an equal finding is there already.
    void add(Finding finding);
    /// Adds a finding that has no place.
    void warn(FindingKind kind, std::string message);
    /// A sentence for each finding.
    std::vector<std::string> warnings() const;

    std::vector<DocumentId> documentsOf(KernelId kernel) const;
    std::optional<DocumentId> documentOf(KernelId kernel, ir::Stage stage) const;
    std::optional<DocumentId> documentWith(const Hash& content) const;
};

using SessionPtr = std::shared_ptr<const Session>;

/// Adds all of `from` to `into`. Kernels with the same binary and name become one.
void merge(Session& into, const Session& from);

} // namespace kdbg::session
