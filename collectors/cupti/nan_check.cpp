#include "collectors/cupti/nan_check.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace kdbg::cupti {
namespace {

// The buffer begins with room for the counts, and the copies follow.
constexpr std::size_t kMostSubjects = 1 << 14;
constexpr std::size_t kCountsSize = kMostSubjects * sizeof(NanCounts);
constexpr std::size_t kCopyAlignment = 256;
constexpr unsigned kThreadsPerBlock = 256;
constexpr std::uint64_t kMostBlocks = 4096;

struct NanCodes {
    std::string_view type;
    std::uint64_t width;
    std::uint64_t mask;
    std::uint64_t low;
    std::uint64_t high;
};

constexpr std::array kNanCodes = {
    NanCodes{"f64", 8, INT64_MAX, 0x7ff0'0000'0000'0001, INT64_MAX},
    NanCodes{"f32", 4, INT32_MAX, 0x7f80'0001, INT32_MAX},
    NanCodes{"f16", 2, 0x7fff, 0x7c01, 0x7fff},
    NanCodes{"bf16", 2, 0x7fff, 0x7f81, 0x7fff},
    NanCodes{"f8E5M2", 1, 0x7f, 0x7d, 0x7f},
    NanCodes{"f8E4M3FN", 1, 0x7f, 0x7f, 0x7f},
    NanCodes{"f8E4M3FNUZ", 1, 0xff, 0x80, 0x80},
    NanCodes{"f8E5M2FNUZ", 1, 0xff, 0x80, 0x80},
    NanCodes{"f8E8M0FNU", 1, 0xff, 0xff, 0xff},
};

std::size_t aligned(std::size_t size) {
    return (size + kCopyAlignment - 1) / kCopyAlignment * kCopyAlignment;
}

/// Absent for what can hold no NaN.
std::optional<NanQuery> queryFor(const Argument& argument) {
    const auto* codes = std::ranges::find(kNanCodes, argument.type, &NanCodes::type);
    if (codes == kNanCodes.end() || !argument.address || argument.bytes == 0) {
        return std::nullopt;
    }
    NanQuery query{.after = *argument.address,
                   .elements = 1,
                   .mask = codes->mask,
                   .low = codes->low,
                   .high = codes->high,
                   .width = codes->width,
                   .rank = 1,
                   .sizes = {1},
                   .strides = {codes->width}};
    for (std::size_t axis = argument.shape.size(); axis-- > 0;) {
        const auto size = static_cast<std::uint64_t>(argument.shape[axis]);
        const std::uint64_t stride = static_cast<std::uint64_t>(argument.strides.at(axis)) * codes->width;
        query.elements *= size;
        std::uint64_t& inner = query.sizes[query.rank - 1];
        if (size == 1 || stride == inner * query.strides[query.rank - 1]) {
            inner *= size;
        } else if (query.rank < kMostNanAxes) {
            query.sizes[query.rank] = size;
            query.strides[query.rank++] = stride;
        } else {
            throw std::runtime_error("a tensor has too many strided axes");
        }
    }
    if (query.after % codes->width != 0) {
        throw std::runtime_error("a tensor is not aligned to its elements");
    }
    return query;
}

std::vector<std::int64_t> indexOf(std::uint64_t cell, const std::vector<std::int64_t>& shape) {
    std::vector<std::int64_t> index(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        index[axis] = static_cast<std::int64_t>(cell) % shape[axis];
        cell /= static_cast<std::uint64_t>(shape[axis]);
    }
    return index;
}

} // namespace

NanCheck::NanCheck(Recorder& recorder, Devices& devices, const LaunchCall& first,
                   const std::vector<Argument>& arguments)
    : m_recorder(recorder), m_context(first.context) {
    const Driver& cuda = recorder.cuda;
    const ContextScope scope(cuda, m_context);
    m_workspace = devices.workspaceOf(m_context);
    std::size_t size = kCountsSize;
    for (const Argument& argument : arguments) {
        requireReadable(argument);
        m_subjects.push_back({argument});
        size += aligned(argument.bytes);
    }
    cuda.check(recorder.waitFor(first.stream));

    m_buffer = m_workspace->borrow(size);
    CUdeviceptr next = m_buffer.address + kCountsSize;
    CUresult result = CUDA_SUCCESS;
    for (Subject& subject : m_subjects) {
        if (subject.argument.address) {
            subject.copy = next;
            next += aligned(subject.argument.bytes);
        }
        if (subject.argument.bytes > 0 && result == CUDA_SUCCESS) {
            result = cuda.cuMemcpyAsync(subject.copy, *subject.argument.address, subject.argument.bytes,
                                        m_workspace->stream());
        }
    }
    result = result == CUDA_SUCCESS ? cuda.cuStreamSynchronize(m_workspace->stream()) : result;
    if (result != CUDA_SUCCESS) {
        m_workspace->giveBack(m_buffer);
        cuda.check(result);
    }
}

NanCheck::~NanCheck() {
    m_workspace->giveBack(m_buffer);
}

void NanCheck::startFrom(std::unique_ptr<NanCheck> earlier) {
    for (Subject& subject : m_subjects) {
        const auto same = std::ranges::find_if(earlier->m_subjects, [&](const Subject& other) {
            return other.argument.address == subject.argument.address && other.argument.bytes == subject.argument.bytes;
        });
        if (same != earlier->m_subjects.end() && earlier->m_context == m_context) {
            subject.earlierCopy = same->copy;
        }
    }
    m_earlier = std::move(earlier);
}

void NanCheck::requireReadable(const Argument& argument) const {
    if (argument.isRaw) {
        throw std::runtime_error("a pointer came without a shape");
    }
    if (argument.address && !m_workspace->canRead(*argument.address, argument.bytes)) {
        throw std::runtime_error("a tensor is not in the memory of the launch's device");
    }
}

void NanCheck::finish(const std::string& operation, const std::vector<LaunchCall>& launches,
                      const std::vector<Argument>& results) {
    const Driver& cuda = m_recorder.cuda;
    const ContextScope scope(cuda, m_context);
    for (const LaunchCall& launch : launches) {
        if (launch.context != m_context) {
            throw std::runtime_error("an operation ran on several devices");
        }
        cuda.check(m_recorder.waitFor(launch.stream));
    }
    for (const Argument& result : results) {
        m_subjects.push_back({result});
    }
    count();

    const auto any = [this](auto test) { return std::ranges::any_of(m_subjects, test, &Subject::counts); };
    if (!any([](const NanCounts& counts) { return counts.written > 0; })) {
        return;
    }
    const bool hadNans = any([](const NanCounts& counts) { return counts.before > 0; });
    const bool mayHaveReadNans = any([](const NanCounts& counts) { return counts.before > 0 && counts.written == 0; });

    std::atomic<spool::NanSearch>& search = m_recorder.control.nanSearch;
    spool::NanSearch seen = spool::NanSearch::ForAnyWriter;
    if (search.compare_exchange_strong(seen,
                                       mayHaveReadNans ? spool::NanSearch::ForSureMaker : spool::NanSearch::Done)) {
        report(operation, launches, true);
    } else if (!hadNans && search.exchange(spool::NanSearch::Done) == spool::NanSearch::ForSureMaker) {
        report(operation, launches, false);
    }
}

void NanCheck::count() {
    if (m_subjects.size() > kMostSubjects) {
        throw std::runtime_error("an operation has too many tensors");
    }
    if (m_subjects.empty()) {
        return;
    }
    const Driver& cuda = m_recorder.cuda;
    CUstream stream = m_workspace->stream();
    CUfunction kernel = m_workspace->function(kNanKernelPtx, kNanKernelName);
    const std::vector<NanCounts> zeros(m_subjects.size());
    const std::size_t size = zeros.size() * sizeof(NanCounts);
    cuda.check(cuda.cuMemcpyAsync(m_buffer.address, reinterpret_cast<CUdeviceptr>(zeros.data()), size, stream));

    for (std::size_t index = 0; index < m_subjects.size(); ++index) {
        // Checked again, since the operation may have freed or resized what it was given.
        requireReadable(m_subjects[index].argument);
        if (std::optional<NanQuery> query = queryFor(m_subjects[index].argument)) {
            const Subject& subject = m_subjects[index];
            query->before = subject.earlierCopy != 0 ? subject.earlierCopy : subject.copy;
            query->counts = m_buffer.address + index * sizeof(NanCounts);
            const auto blocks = static_cast<unsigned>(std::min(query->elements / kThreadsPerBlock + 1, kMostBlocks));
            void* parameter = &*query;
            cuda.check(
                cuda.cuLaunchKernel(kernel, blocks, 1, 1, kThreadsPerBlock, 1, 1, 0, stream, &parameter, nullptr));
        }
    }
    const std::string counts = m_workspace->download(m_buffer.address, size);
    for (std::size_t index = 0; index < m_subjects.size(); ++index) {
        std::memcpy(&m_subjects[index].counts, counts.data() + index * sizeof(NanCounts), sizeof(NanCounts));
    }
}

bool NanCheck::storeTensors(std::uint32_t correlation) const {
    const std::uint64_t left = m_recorder.control.budgetLeft;
    if (std::ranges::any_of(m_subjects, [&](const Subject& subject) { return subject.argument.bytes > left; })) {
        return false;
    }
    TensorBatch batch(correlation);
    for (const auto& [argument, copy, counts, earlierCopy] : m_subjects) {
        if (!argument.address) {
            batch.add(argument, "before", argument.value);
        } else if (copy != 0) {
            spool::FieldWriter& tensor = batch.add(argument, "before", m_workspace->download(copy, argument.bytes));
            if (earlierCopy == 0) {
                tensor.add("nans", counts.before);
            }
        }
    }
    for (const auto& [argument, copy, counts, earlierCopy] : m_subjects) {
        if (argument.address) {
            batch.add(argument, "after", m_workspace->download(*argument.address, argument.bytes))
                .add("nans", counts.after)
                .add("new_nans", counts.written);
        }
    }
    return batch.store(m_recorder);
}

void NanCheck::report(const std::string& operation, const std::vector<LaunchCall>& launches, bool isFirst) const {
    const std::uint32_t correlation = launches.back().correlation;
    spool::FieldWriter fields;
    fields.add("correlation", correlation).add("launches", launches.size()).add("operation", operation);
    if (isFirst) {
        fields.add("first", storeTensors(correlation) ? "stored" : "over budget");
    }
    for (const auto& [argument, copy, counts, earlierCopy] : m_subjects) {
        if (counts.before == 0 && counts.written == 0) {
            continue;
        }
        spool::FieldWriter tensor;
        tensor.add("name", argument.name).add("before", counts.before).add("written", counts.written);
        if (counts.written > 0) {
            tensor.add("index", indexOf(counts.firstWritten, argument.shape));
        }
        fields.add("tensor", tensor.bytes());
    }
    m_recorder.spool.append(spool::RecordType::NanReport, fields);
}

} // namespace kdbg::cupti
