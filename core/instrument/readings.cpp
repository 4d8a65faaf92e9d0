#include "core/instrument/readings.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/instrument/window.h"
#include "core/instrument/window_fields.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace kdbg::instrument {
namespace {

using Number = std::optional<std::int64_t>;
using FieldNumbers = std::vector<Number>;

template <typename Word>
Word wordAt(const Bytes& bytes, std::uint64_t index) {
    Word word = 0;
    std::memcpy(&word, bytes.data() + index * sizeof word, sizeof word);
    return word;
}

FieldNumbers fieldsNamed(const Site& site, const Bytes& record, std::string_view name) {
    FieldNumbers numbers;
    for (std::size_t field = 0; field < site.fields.size(); ++field) {
        if (const auto word = wordAt<std::int64_t>(record, 1 + field); site.fields[field] == name) {
            numbers.push_back(word == kUnknownField ? Number() : word);
        }
    }
    return numbers;
}

void addWindow(const Site& site, const Bytes& record, tensor::Tensor& tile) {
    const auto field = [&](std::string_view name) {
        FieldNumbers numbers = fieldsNamed(site, record, name);
        numbers.resize(1);
        return numbers.front();
    };
    const FieldNumbers unknown(site.shape.size());
    const bool isLocated = field("located") == 1;
    const auto list = [&](std::string_view name) {
        const FieldNumbers numbers = fieldsNamed(site, record, name);
        return isLocated && numbers.size() == unknown.size() ? numbers : unknown;
    };
    const std::int64_t unit = (tensor::bitsOf(site.type) + 7) / 8;
    const Number base = field(isLocated ? "base" : "");
    FieldNumbers strides = list("stride");
    FieldNumbers offsets = list("offset");

    // The fields were picked out of optimised code, so they count only if they give the address that it used.
    auto address = static_cast<std::uint64_t>(base.value_or(0));
    bool isComplete = base && field("first");
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        isComplete = isComplete && strides[axis] && offsets[axis];
        address += static_cast<std::uint64_t>(strides[axis].value_or(0)) *
                   static_cast<std::uint64_t>(offsets[axis].value_or(0));
        strides[axis] = strides[axis] ? Number(*strides[axis] / unit) : Number();
    }
    if (isComplete && static_cast<std::int64_t>(address) != field("first")) {
        offsets = unknown;
    }
    Window window{.base = base, .shape = list("shape"), .strides = strides, .offsets = offsets};
    if (const Number argument = field("argument"); base && argument) {
        window.origin =
            static_cast<std::int64_t>(static_cast<std::uint64_t>(*base) - static_cast<std::uint64_t>(*argument)) / unit;
    }
    setWindow(tile, window);
}

class Decoder {
public:
    Decoder(const Layout& layout, const Bytes& buffer) : m_layout(layout), m_buffer(buffer) {}

    Readings decode() {
        for (const Site& site : m_layout.sites) {
            for (std::size_t program = 0; program < m_layout.programs.size(); ++program) {
                const std::size_t before = m_readings.tensors.size();
                if (const std::vector<Bytes> records = recordsOf(site, program); site.isProbe()) {
                    addProbe(site, program, records);
                } else {
                    addWatch(site, program, records);
                }
                if (m_readings.tensors.size() == before) {
                    m_readings.warnings.push_back(fmt::format(
                        "Program {} never reached {}, or lies outside the grid.",
                        fmt::join(m_layout.programs[program], ","),
                        site.isProbe() ? fmt::format("the probes on line {} of the TTGIR", site.line) : site.name));
                }
            }
        }
        return std::move(m_readings);
    }

private:
    Bytes slice(std::uint64_t offset, std::uint64_t size) const {
        if (offset > m_buffer.size() || size > m_buffer.size() - offset) {
            fail("the records of a watch or a probe are cut short");
        }
        return m_buffer.slice(offset, size);
    }

    std::vector<Bytes> recordsOf(const Site& site, std::size_t program) {
        if (!site.counter) {
            return {slice(m_layout.countBytes() + program * m_layout.fixedBytes + site.offset, site.bytes())};
        }
        const auto trips =
            wordAt<std::uint32_t>(slice(0, m_layout.countBytes()), program * m_layout.counters + *site.counter);
        if (trips > m_layout.rows) {
            m_readings.warnings.push_back(fmt::format("The buffer had room for only the first {} of the {} of {}.",
                                                      formatCount(m_layout.rows), formatCount(trips, "iteration"),
                                                      site.name));
        }
        std::vector<Bytes> records;
        records.reserve(std::min(trips, m_layout.rows));
        for (std::uint64_t row = 0; row < std::min(trips, m_layout.rows); ++row) {
            records.push_back(
                slice(m_layout.firstRow() + row * m_layout.rowStride() + program * m_layout.rowBytes + site.offset,
                      site.bytes()));
        }
        return records;
    }

    tensor::Tensor& add(const Site& site, std::size_t program) {
        return m_readings.tensors.emplace_back(
            tensor::Tensor{.name = site.name,
                           .type = site.type,
                           .shape = site.shape,
                           .origin = {.source = site.isProbe() ? tensor::Source::Probe : tensor::Source::Watch,
                                      .op = OpRef{m_layout.document, site.op},
                                      .program = m_layout.programs[program]},
                           .notes = site.notes,
                           .properties = site.properties});
    }

    void addWatch(const Site& site, std::size_t program, const std::vector<Bytes>& records) {
        auto size = static_cast<std::size_t>((tensor::bitsOf(site.type) + 7) / 8);
        for (const std::int64_t length : site.shape) {
            size *= static_cast<std::size_t>(length);
        }
        for (std::size_t row = 0; row < records.size(); ++row) {
            const Bytes& record = records[row];
            if (wordAt<std::uint64_t>(record, 0) == 0) {
                continue;
            }
            tensor::Tensor& tile = add(site, program);
            tile.origin.iteration = site.counter ? std::optional(static_cast<std::int64_t>(row)) : site.iteration;
            const std::string_view data = record.view().substr(site.dataOffset(), size);
            tile.data = makeBlob(toRowMajor(site.order, data));
            if (const FieldNumbers indices = fieldsNamed(site, record, "index"); !indices.empty()) {
                tile.properties.emplace(kLoopIndices, joinNumbers(indices, ","));
            }
            if (std::ranges::count(site.fields, "located") > 0) {
                addWindow(site, record, tile);
            }
            tensor::validate(tile);
        }
    }

    void addProbe(const Site& site, std::size_t program, const std::vector<Bytes>& records) {
        const std::uint64_t words = site.wordsPerWarp();
        std::vector<std::uint32_t> warps;
        for (std::uint32_t warp = 0; warp < site.warps && !records.empty(); ++warp) {
            if (std::ranges::all_of(records,
                                    [&](const Bytes& it) { return wordAt<std::uint32_t>(it, warp * words) != 0; })) {
                warps.push_back(warp);
            }
        }
        if (warps.empty()) {
            return;
        }
        // The clock has 32 bits and wraps.
        auto start = wordAt<std::uint32_t>(records.front(), warps.front() * words + 1);
        for (const std::uint32_t warp : warps) {
            const auto first = wordAt<std::uint32_t>(records.front(), warp * words + 1);
            start = static_cast<std::int32_t>(first - start) < 0 ? first : start;
        }
        std::vector<std::uint32_t> clocks;
        for (const Bytes& record : records) {
            for (const std::uint32_t warp : warps) {
                for (std::size_t reading = 0; reading <= site.segments.size(); ++reading) {
                    clocks.push_back(wordAt<std::uint32_t>(record, warp * words + 1 + reading) - start);
                }
            }
        }
        tensor::Tensor& cycles = add(site, program);
        cycles.type = tensor::ElementType::U32;
        cycles.shape = {std::ssize(records), std::ssize(warps), std::ssize(site.segments) + 1};
        cycles.data = makeBlob(std::string(reinterpret_cast<const char*>(clocks.data()), clocks.size() * sizeof start));
        cycles.properties.emplace(kProbeSegments, toJson(site.segments));
        cycles.properties.emplace(kProbeWarps, fmt::to_string(fmt::join(warps, ",")));
        cycles.properties.emplace(kProbeLine, fmt::to_string(site.line));
    }

    const Layout& m_layout;
    const Bytes& m_buffer;
    Readings m_readings;
};

} // namespace

Readings decode(const Layout& layout, const Bytes& buffer) {
    return Decoder(layout, buffer).decode();
}

} // namespace kdbg::instrument
