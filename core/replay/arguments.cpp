#include "core/replay/arguments.h"

#include "core/analysis/calls/recorded_calls.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/base/error.h"
#include "core/base/input_files.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/import/inputs.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/reinterpret.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace kdbg::replay {
namespace {

using tensor::ElementType;
using Kind = Parameter::Kind;

std::size_t positionOf(Job& job, std::string_view name) {
    std::vector<std::string> names;
    names.reserve(job.arguments.size());
    for (const Argument& argument : job.arguments) {
        names.push_back(argument.parameter.name);
    }
    name.remove_prefix(name.starts_with('%') ? 1 : 0);
    if (const auto found = std::ranges::find(names, name); found != names.end()) {
        return static_cast<std::size_t>(found - names.begin());
    }
    const auto position = parseNumber<std::size_t>(name.substr(name.starts_with("arg") ? 3 : 0));
    if (position && !job.parametersKnown && *position < kMostParameters) {
        growArguments(job, *position + 1);
    }
    if (!position || *position >= job.arguments.size()) {
        fail("{}", describeNoMatch("parameter", name, names));
    }
    return *position;
}

std::string randomCodes(ElementType type, std::uint64_t count, std::uint64_t seed) {
    // Encoding a narrow float is slow, so the cells are drawn from a table.
    constexpr std::size_t kTableSize = 4096;
    std::mt19937_64 random(seed);
    std::normal_distribution<double> normal;
    std::vector<std::uint64_t> table(kTableSize);
    for (std::uint64_t& code : table) {
        const double value = normal(random);
        code = tensor::isFloat(type)
                   ? tensor::encodeFloat(type, value).value_or(tensor::encodeFloat(type, std::abs(value)).value_or(0))
                   : random() % 8 & tensor::codeMask(type);
    }
    std::string codes(count * tensor::bytesOf(type), '\0');
    for (std::uint64_t cell = 0; cell < count; ++cell) {
        tensor::storeCode(type, codes.data(), cell, table[random() % kTableSize]);
    }
    return codes;
}

tensor::Tensor generated(const Parameter& parameter, std::string_view shape, std::optional<std::uint64_t> seed) {
    const tensor::Reinterpretation wanted = tensor::parseReinterpretation(shape);
    const std::optional<ElementType> type = wanted.type ? wanted.type : parameter.type;
    if (!wanted.shape || !type) {
        fail("give a shape{}, such as 64x64xf16", type ? "" : " and an element type");
    }
    const std::optional<std::uint64_t> count = tensor::checkedCellCount(*wanted.shape);
    if (!count || *count > kLargestGeneratedBytes / tensor::bytesOf(*type)) {
        fail("it would take more than {}", formatBytes(kLargestGeneratedBytes));
    }
    std::string data = seed ? randomCodes(*type, *count, *seed) : std::string(*count * tensor::bytesOf(*type), '\0');
    return {.name = parameter.name, .type = *type, .shape = *wanted.shape, .data = makeBlob(std::move(data))};
}

/// `.npy` has no bf16 or fp8, so such values usually come as f32.
tensor::Tensor rounded(tensor::Tensor from, ElementType type) {
    const tensor::Cells cells(from);
    std::string codes(cells.count() * tensor::bytesOf(type), '\0');
    for (std::uint64_t cell = 0; cell < cells.count(); ++cell) {
        const std::optional<std::uint64_t> code = tensor::encodeFloat(type, cells.value(cell));
        if (!code) {
            fail("{} cannot hold the value {}", tensor::nameOf(type), cells.text(cell));
        }
        tensor::storeCode(type, codes.data(), cell, *code);
    }
    from.type = type;
    from.data = makeBlob(std::move(codes));
    return from;
}

tensor::Tensor loaded(const Parameter& parameter, std::string_view text) {
    const analysis::TensorPath path = analysis::splitTensorPath(text);
    if (path.path.ends_with(".bin") || path.path.ends_with(".raw")) {
        const Bytes bytes = readInput(path.path);
        const tensor::Tensor raw{
            .type = ElementType::U8, .shape = {static_cast<std::int64_t>(bytes.size())}, .data = makeBlob(bytes)};
        return tensor::reinterpret(raw, {.type = parameter.type});
    }
    const session::Session session = importer::open(path.path);
    std::vector<TensorId> ids = analysis::tensorsIn(session, {});
    if (path.pattern) {
        ids = analysis::findTensors(session, ids, *path.pattern);
    }
    tensor::Tensor tensor = tensor::compacted(analysis::singleTensor(session, ids));
    const ElementType type = parameter.type.value_or(tensor.type);
    if (tensor.type == type) {
        return tensor;
    }
    if (tensor::isFloat(tensor.type) && tensor::isFloat(type) && !tensor::hasFlag(tensor, tensor::kTypeGuessed)) {
        return rounded(std::move(tensor), type);
    }
    // Integers of the same width are taken as the bits.
    if (tensor::isFloat(tensor.type) || tensor::bytesOf(tensor.type) != tensor::bytesOf(type)) {
        fail("the file holds {}, and the kernel reads {}", tensor::nameOf(tensor.type), tensor::nameOf(type));
    }
    tensor.type = type;
    return tensor;
}

std::optional<std::uint64_t> scalarBits(const Parameter& parameter, std::string_view text) {
    const std::size_t colon = text.find(':');
    if (colon != std::string_view::npos) {
        const std::optional<ElementType> type = tensor::elementTypeNamed(text.substr(colon + 1));
        return type ? tensor::parseCode(*type, text.substr(0, colon)) : std::nullopt;
    }
    if (parameter.kind == Kind::Scalar && parameter.type) {
        return tensor::parseCode(*parameter.type, text);
    }
    const std::optional<std::uint64_t> integer = tensor::parseCode(ElementType::I64, text);
    return integer ? integer : tensor::parseCode(ElementType::F32, text);
}

void assign(Argument& argument, std::string_view value, std::size_t position) {
    const Parameter parameter = argument.parameter;
    argument = {.parameter = parameter, .bits = scalarBits(parameter, value)};
    if (parameter.kind == Kind::Scalar && !argument.bits) {
        fail("the parameter is a scalar of type {}", parameter.type ? tensor::nameOf(*parameter.type) : "unknown");
    }
    if (argument.bits) {
        if (parameter.kind == Kind::Descriptor || (parameter.kind == Kind::Pointer && *argument.bits != 0)) {
            fail("the parameter takes a tensor: a file, random:SHAPE or zeros:SHAPE");
        }
    } else if (value.starts_with("random:") || value.starts_with("zeros:")) {
        argument.before = generated(parameter, value.substr(value.find(':') + 1),
                                    value.starts_with("random:") ? std::optional(position) : std::nullopt);
    } else {
        argument.before = loaded(parameter, value);
    }
}

/// What was recorded after the launch followed from other inputs.
void forgetRecordedOutputs(Job& job) {
    for (Argument& argument : job.arguments) {
        argument.after.reset();
    }
}

/// The flags of a descriptor that is passed as a pointer. Triton 3.4 has none, 3.5 the first, and 3.7 both.
tensor::Shape descriptorFlags(const tensor::Tensor& tensor, std::span<const Argument> following) {
    tensor::Shape flags{tensor::propertyOf(tensor, "padding") == "nan" ? 1 : 0,
                        analysis::roundsToTf32(tensor.properties, tensor.name) ? 1 : 0};
    const auto end = std::ranges::find_if_not(following, [](const Argument& argument) {
        return argument.parameter.type && tensor::bytesOf(*argument.parameter.type) == 1;
    });
    flags.resize(std::min(flags.size(), static_cast<std::size_t>(end - following.begin())));
    return flags;
}

} // namespace

void growArguments(Job& job, std::size_t count) {
    while (job.arguments.size() < count) {
        job.arguments.push_back({.parameter = {.name = fmt::format("arg{}", job.arguments.size())}});
    }
}

void assignArgument(Job& job, std::string_view assignment) {
    try {
        const std::size_t equals = assignment.find('=');
        if (equals == std::string_view::npos) {
            fail("write NAME=VALUE, NAME=FILE or NAME=random:SHAPE");
        }
        const std::size_t position = positionOf(job, assignment.substr(0, equals));
        assign(job.arguments[position], assignment.substr(equals + 1), position);
    } catch (const Error& error) {
        fail("--arg {}: {}", printable(assignment), error.what());
    }
    forgetRecordedOutputs(job);
    completeDescriptors(job);
}

void assignGrid(Job& job, std::string_view sizes) {
    job.grid = parseSizes(sizes);
    forgetRecordedOutputs(job);
}

void completeDescriptors(Job& job) {
    for (std::size_t position = 0; position < job.arguments.size(); ++position) {
        const Argument& base = job.arguments[position];
        if (!base.before || (base.parameter.kind != Kind::Descriptor && !base.address)) {
            continue;
        }
        tensor::Shape sizes = base.before->shape;
        std::ranges::copy(tensor::stridesOf(*base.before), std::back_inserter(sizes));
        tensor::Shape values = sizes;
        const std::span following = std::span(job.arguments).subspan(position + 1);
        // Before Hopper, a descriptor is a pointer, and these come twice with its flags between them.
        if (base.parameter.kind != Kind::Descriptor && following.size() >= sizes.size()) {
            std::ranges::copy(descriptorFlags(*base.before, following.subspan(sizes.size())),
                              std::back_inserter(values));
            values.insert(values.end(), sizes.begin(), sizes.end());
        }
        const auto isOpen = [&](const Argument& argument) {
            return argument.parameter.kind == Kind::Scalar &&
                   (base.parameter.kind == Kind::Descriptor || !argument.hasValue());
        };
        if (following.size() >= values.size() && std::ranges::all_of(following.first(values.size()), isOpen)) {
            for (std::size_t index = 0; index < values.size(); ++index) {
                following[index].bits = static_cast<std::uint64_t>(values[index]);
            }
        }
    }
}

void requireArguments(const Job& job) {
    std::vector<std::string> missing;
    if (!job.grid) {
        missing.emplace_back("--grid X,Y,Z");
    }
    for (const Argument& argument : job.arguments) {
        const Parameter& parameter = argument.parameter;
        if (!argument.hasValue() && !parameter.unused) {
            const bool isTensor = parameter.kind == Kind::Pointer || parameter.kind == Kind::Descriptor;
            missing.push_back(fmt::format("--arg {}={}", parameter.name, isTensor ? "FILE|random:SHAPE" : "VALUE"));
        } else if (argument.bits && !parameter.unused &&
                   *argument.bits % static_cast<std::uint64_t>(parameter.divisibility) != 0) {
            fail("{} was compiled for a value of {} that is a multiple of {}", printable(job.kernel),
                 printable(parameter.name), parameter.divisibility);
        }
    }
    if (!missing.empty()) {
        fail("{} still needs {}", printable(job.kernel), printable(fmt::format("{}", fmt::join(missing, " "))));
    }
}

Dim3 parseSizes(std::string_view text) {
    Dim3 sizes{1, 1, 1};
    std::string_view rest = text;
    for (std::uint32_t& size : sizes) {
        const std::size_t end = rest.find_first_of(",x");
        size = parseNumber<std::uint32_t>(trim(rest.substr(0, end))).value_or(0);
        if (size == 0) {
            break;
        }
        if (end == std::string_view::npos) {
            return sizes;
        }
        rest.remove_prefix(end + 1);
    }
    fail("'{}' is not one to three positive sizes, such as 32,32", printable(text));
}

} // namespace kdbg::replay
