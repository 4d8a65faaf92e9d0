#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/import/labels.h"
#include "core/import/tensor_formats.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/computed_blob.h"
#include "core/tensor/prints/print_line.h"
#include "core/tensor/properties.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/rounding.h"
#include "core/tensor/shape.h"

#include <algorithm>

namespace kdbg::importer {
namespace {

using tensor::Source;
using tensor::Tensor;

/// The text of a tensor that was cut short is tiny, whatever shape it claims.
constexpr std::uint64_t kLargestCutTensor = 1 << 30;
constexpr std::size_t kMostTensors = 1 << 20;

bool isSeparator(char c) {
    return c == ' ' || c == '\t' || c == ',' || c == '[' || c == ']' || c == '"' || c == '\'' || c == '\\';
}

std::string_view takeWord(std::string_view& text) {
    const auto* begin = std::ranges::find_if_not(text, isSeparator);
    const auto* end = std::find_if(begin, text.end(), isSeparator);
    text = {end, text.end()};
    return {begin, end};
}

std::string_view contentOf(std::string_view line) {
    return trim(line.substr(tensor::launcherPrefixLength(line)));
}

/// A tensor with no data yet, if the text is such as `2x3xf32`.
std::optional<Tensor> describedBy(std::string_view text) {
    Tensor described;
    while (!text.empty() && text[0] >= '0' && text[0] <= '9') {
        const std::size_t cross = text.find('x');
        described.shape.push_back(parseNumber<std::int64_t>(text.substr(0, cross)).value_or(-1));
        text.remove_prefix(cross == std::string_view::npos ? text.size() : cross + 1);
    }
    // Other spellings, such as `index=3` or `half=1`, are ordinary words in a log.
    const auto type = tensor::elementTypeNamed(text);
    if (!type || (nameOf(*type) != text && !text.starts_with("si")) || !tensor::checkedCellCount(described.shape)) {
        return std::nullopt;
    }
    described.type = *type;
    return described;
}

/// The zeros take no memory.
BlobPtr withZerosUpTo(std::uint64_t size, const Bytes& start) {
    return std::make_shared<tensor::ComputedBlob>(
        size, 1, [start](std::uint64_t first, std::uint64_t count, char* out) {
            std::fill_n(out, count, '\0');
            start.view().copy(out, count, std::min<std::uint64_t>(first, start.size()));
        });
}

class IreeReader {
public:
    IreeReader(std::string_view text, session::Session& session, IreeLaunches& launches)
        : m_rest(text), m_isCut(!text.ends_with('\n')), m_session(session), m_launches(launches) {}

    std::vector<Tensor> read(std::string_view fileName) {
        while (!m_rest.empty()) {
            ++m_line;
            const std::string_view line = takeLine(m_rest);
            if (!readCheckLine(trim(line))) {
                readLine(contentOf(line));
            }
        }
        const auto unnamed = std::ranges::count(m_tensors, "", &Tensor::name);
        for (int number = 0; Tensor& tensor : m_tensors) {
            if (tensor.name.empty()) {
                tensor.name = unnamed == 1 ? std::string(fileName) : fmt::format("{}.{}", fileName, number++);
            }
        }
        return std::move(m_tensors);
    }

private:
    /// A failed `--expected_output` prints `expected:` and `actual:`; a failed check op, `lhs:` and `rhs:`.
    bool readCheckLine(std::string_view line) {
        constexpr std::string_view kFailed = "[FAILED] result[";
        constexpr std::string_view kTest = "[ RUN      ] ";
        if (const std::size_t at = line.substr(0, 200).find(kFailed); at != std::string_view::npos) {
            const std::string_view rest = line.substr(at + kFailed.size());
            const std::string number = asLabel(rest.substr(0, rest.find(']')));
            m_check = {fmt::format("result{}", number), fmt::format("expected{}", number)};
        } else if (const std::size_t start = line.substr(0, 200).find(kTest); start != std::string_view::npos) {
            m_test = asLabel(line.substr(start + kTest.size()));
            m_failures = 0;
        } else if (line.ends_with("lhs:") && !m_test.empty()) {
            const std::string check = m_failures++ == 0 ? m_test : fmt::format("{}.{}", m_test, m_failures - 1);
            m_check = {check + ".actual", check + ".expected"};
            m_name = m_check.first;
        } else if (!m_check.first.empty() && line.ends_with("actual:")) {
            m_name = m_check.first;
        } else if (!m_check.first.empty() && (line.ends_with("expected:") || line.ends_with("rhs:"))) {
            m_name = m_check.second;
        } else {
            return false;
        }
        m_origin = {};
        return true;
    }

    void add(Tensor tensor) {
        if (m_tensors.size() == kMostTensors) {
            fail("it holds more than the limit of {} tensors", formatCount(kMostTensors));
        }
        if (tensor.name.empty() || tensor.name != m_check.first) {
            m_tensors.push_back(std::move(tensor));
            return;
        }
        tensor.properties.emplace(tensor::kExpected, m_check.second);
        Finding failure =
            makeFinding(FindingKind::FailedCheck, fmt::format("A check of IREE's failed: '{}' differs from '{}'.",
                                                              m_check.first, m_check.second));
        failure.evidence["tensor"] = m_check.first;
        m_session.add(std::move(failure));
        // The actual value comes first, so that it is the one that opens.
        const bool followsExpected = !m_tensors.empty() && m_tensors.back().name == m_check.second;
        m_tensors.insert(m_tensors.end() - (followsExpected ? 1 : 0), std::move(tensor));
    }

    /// See core/ir/iree/tracing.h.
    void placeInTrace(Tensor& tensor) {
        while (m_position < m_spellings.size() && m_spellings[m_position] == "-") {
            ++m_position;
        }
        const std::string_view spelling = m_position < m_spellings.size() ? m_spellings[m_position] : "=";
        tensor.name = fmt::format("{}{}", m_origin.source == Source::Before ? "input" : "output", m_position++);
        setFlag(tensor, tensor::kTraced);
        if (const auto real = describedBy(spelling); real && (real->shape.empty() || !tensor.known)) {
            const bool isPacked = !real->shape.empty();
            tensor = reinterpret(tensor, {real->type, isPacked ? real->shape : tensor.shape, isPacked});
        }
    }

    void readLine(std::string_view line) {
        if (line.empty()) {
            m_origin = {};
        } else if (line.starts_with("=== ") && line.ends_with(" ===")) {
            readTraceHeader(line.substr(4));
        } else if (line.starts_with("result[") && line.find("]: ") != std::string_view::npos) {
            m_name = fmt::format("result{}", line.substr(7, line.find(']') - 7));
            readTensor(line.substr(line.find("]: ") + 3));
        } else {
            // A file of flags has --input=2xf32=1 2.
            line.remove_prefix(line.starts_with("--") ? line.find('=') + 1 : 0);
            readTensor(line.substr(std::min(line.find_first_not_of("\"'"), line.size())));
        }
    }

    void readTraceHeader(std::string_view header) {
        const std::string_view name = takeWord(header);
        const std::string_view side = takeWord(header);
        m_origin = {};
        m_position = 0;
        m_spellings.clear();
        for (const bool isSpelled = takeWord(header) == "as"; isSpelled && header.size() > 4;) {
            m_spellings.push_back(takeWord(header));
        }
        if (side != "inputs" && side != "outputs") {
            m_name = name;
            return;
        }
        // Independent dispatches may trace their inputs before either traces its outputs.
        auto& waiting = m_waiting[std::string(name)];
        const LaunchId launch = side == "outputs" && !waiting.empty() ? waiting.front() : addLaunch(name);
        if (side == "inputs") {
            waiting.push_back(launch);
        } else {
            std::erase(waiting, launch);
        }
        m_origin = {side == "inputs" ? Source::Before : Source::After, m_session.launches.setupOf(launch).kernel,
                    launch};
    }

    LaunchId addLaunch(std::string_view name) {
        // The entry point's name, which the executable's comes before, is that of the kernel on a GPU.
        name.remove_prefix(name.find("::") == std::string_view::npos ? 0 : name.find("::") + 2);
        if (auto& timed = m_launches.timed[std::string(name)]; !timed.empty()) {
            const LaunchId launch = timed.front();
            timed.pop_front();
            m_session.launches.mark(launch, timeline::Snapshotted);
            return launch;
        }
        if (!m_track) {
            m_track = m_session.launches.intern(timeline::Track{.process = m_session.add(session::Process{})});
        }
        auto [kernel, isNew] = m_launches.kernels.try_emplace(std::string(name));
        if (isNew) {
            kernel->second = m_session.add(session::Kernel{.name = std::string(name)});
        }
        return m_session.launches.add({.start = static_cast<std::int64_t>(m_session.launches.size()),
                                       .setup = m_session.launches.intern(timeline::Setup{.kernel = kernel->second}),
                                       .track = *m_track,
                                       .marks = timeline::Untimed});
    }

    void readTensor(std::string_view line) {
        const std::size_t equals = line.substr(0, 200).find('=');
        if (equals == std::string_view::npos || line.substr(equals + 1).starts_with('@')) {
            return;
        }
        auto tensor = describedBy(line.substr(0, equals));
        std::string_view values = line.substr(equals + 1);
        if (!tensor) {
            if (m_origin.launch && line[0] >= '0' && line[0] <= '9') {
                m_session.warn(FindingKind::LeftOut,
                               fmt::format("Traced tensors such as {} are left out: kdbg has no such element type.",
                                           printable(line.substr(0, equals))));
                ++m_position;
            }
            return;
        }
        if (std::string_view words = values;
            tensor->shape.empty() && (!tensor::parseCode(tensor->type, takeWord(words)) || !takeWord(words).empty())) {
            return;
        }
        readValues(*tensor, values);
        tensor->origin = m_origin;
        tensor->name = std::exchange(m_name, {});
        if (bitsOf(tensor->type) > 16 && isFloat(tensor->type) &&
            (m_origin.launch || tensor->name.starts_with("result"))) {
            tensor->notes.emplace_back("IREE prints six significant digits, so the last bits are lost.");
            setFlag(*tensor, tensor::kSixDigits);
        }
        if (m_origin.launch) {
            placeInTrace(*tensor);
        }
        add(std::move(*tensor));
    }

    /// Returns false at the `...` that ends a tensor which was cut short.
    bool appendCodes(const Tensor& tensor, std::string_view values, std::string& data) const {
        const std::size_t width = tensor::bytesOf(tensor.type);
        for (std::string_view word = takeWord(values); !word.empty(); word = takeWord(values)) {
            const bool cut = word.ends_with("...");
            word.remove_suffix(cut ? 3 : 0);
            if (!word.empty()) {
                const auto code = tensor::parseCode(tensor.type, word);
                if (!code) {
                    fail("line {}: '{}' is no {}", m_line, printable(word.substr(0, 40)), nameOf(tensor.type));
                }
                data.resize(data.size() + width);
                storeCode(tensor.type, data.data(), data.size() / width - 1, *code);
            }
            if (cut) {
                return false;
            }
        }
        return true;
    }

    bool nextLineHoldsValues(const Tensor& tensor) const {
        std::string_view ahead = m_rest;
        std::string_view line = takeLine(ahead);
        const bool bracketed = trim(line).starts_with('[') || trim(line).starts_with(']');
        const std::string_view word = takeWord(line);
        return word.empty() ? bracketed : tensor::parseCode(tensor.type, word).has_value();
    }

    void readValues(Tensor& tensor, std::string_view values) {
        const std::uint64_t cells = tensor::cellCount(tensor.shape);
        const std::size_t width = tensor::bytesOf(tensor.type);
        const bool bracketed = values.find('[') != std::string_view::npos;
        std::string data;
        // A program that dies while it traces leaves half a number at the end of its log.
        const bool endsLog =
            m_origin.launch && m_rest.empty() && m_isCut &&
            (bracketed ? !values.ends_with(']') : std::cmp_less(std::ranges::count(values, ' ') + 1, cells));
        values = endsLog ? values.substr(0, values.find_last_of(" [") + 1) : values;
        bool whole = appendCodes(tensor, values, data) && !endsLog;
        while (whole && data.size() < cells * width && nextLineHoldsValues(tensor)) {
            ++m_line;
            whole = appendCodes(tensor, takeLine(m_rest), data);
        }
        const std::uint64_t count = data.size() / width;
        if (!whole && count < cells && cells <= kLargestCutTensor) {
            tensor.known = withZerosUpTo((cells + 7) / 8, tensor::packMask(std::string(count, 1))->readAll());
            tensor.missing = cells - count;
            tensor.notes.emplace_back(
                endsLog ? "The log ends inside this tensor."
                        : "IREE cut this tensor short. Raise --output_max_element_count to have it all.");
        } else if (whole && count <= 1 && count < cells && !m_origin.launch &&
                   (!bracketed || values.find(']') != std::string_view::npos)) {
            // As an input, one value fills the tensor and none means zeros.
            data.resize(width);
            tensor.strides.assign(tensor.shape.size(), 0);
        } else if (count != cells) {
            fail("line {}: {} needs {} values, but there are {}", m_line, typeText(tensor), cells, count);
        }
        tensor.data = tensor.known ? withZerosUpTo(cells * width, Bytes(std::move(data))) : makeBlob(std::move(data));
    }

    std::string_view m_rest;
    bool m_isCut;
    session::Session& m_session;
    IreeLaunches& m_launches;
    std::uint64_t m_line = 0;
    std::vector<Tensor> m_tensors;
    /// For the next tensor.
    std::string m_name;
    tensor::Origin m_origin;
    std::size_t m_position = 0;
    std::vector<std::string_view> m_spellings;
    /// The names of the actual and the expected value of the check that failed last.
    std::pair<std::string, std::string> m_check;
    std::string m_test;
    int m_failures = 0;

    std::optional<timeline::TrackId> m_track;
    /// Launches whose outputs have not been traced yet.
    std::map<std::string, std::vector<LaunchId>> m_waiting;
};

} // namespace

std::vector<Tensor> readIreeText(std::string_view text, std::string_view name, session::Session& session,
                                 IreeLaunches& launches) {
    return IreeReader(text, session, launches).read(name);
}

} // namespace kdbg::importer
