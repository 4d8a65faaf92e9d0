#include "core/replay/job_folder.h"

#include "core/analysis/calls/recorded_calls.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/installation.h"
#include "core/base/output_file.h"
#include "core/base/text.h"
#include "core/replay/arguments.h"
#include "core/replay/signature.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

namespace kdbg::replay {
namespace {

using OrderedJson = nlohmann::ordered_json;
namespace fs = std::filesystem;

/// What the driver aligns an allocation to. A buffer keeps its recorded address modulo this.
constexpr std::uint64_t kAlignment = 256;
/// A time limit that is meant for a kernel should not stop the compiler.
constexpr double kLeastCompileSeconds = 120;

bool isAssembled(const Variant& variant) {
    return variant.stage == ir::Stage::Ptx || variant.stage == ir::Stage::Cubin;
}

/// Arguments that overlapped in the recording share a buffer.
Placements place(const Job& job) {
    std::vector<std::size_t> order;
    for (std::size_t position = 0; position < job.arguments.size(); ++position) {
        if (job.arguments[position].before) {
            order.push_back(position);
        }
    }
    std::ranges::stable_sort(order, {}, [&](std::size_t position) { return job.arguments[position].address; });
    Placements placements(job.arguments.size());
    std::size_t buffers = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    for (const std::size_t position : order) {
        const Argument& argument = job.arguments[position];
        const std::uint64_t address = argument.address.value_or(0);
        if (!argument.address || address >= end) {
            ++buffers;
            begin = address;
        }
        end = argument.address ? std::max(end, address + argument.before->data->size()) : 0;
        placements[position] = {buffers - 1, address - begin};
    }
    return placements;
}

OrderedJson writeBuffers(const Job& job, const Placements& placements, const fs::path& folder) {
    OrderedJson buffers = OrderedJson::array();
    for (std::size_t buffer = 0;; ++buffer) {
        std::map<std::uint64_t, std::vector<const Argument*>> members;
        for (std::size_t position = 0; position < placements.size(); ++position) {
            if (placements[position] && placements[position]->buffer == buffer) {
                members[placements[position]->offset].push_back(&job.arguments[position]);
            }
        }
        if (members.empty()) {
            return buffers;
        }
        const std::string name = fmt::format("inputs/{}.bin", buffer);
        FileReplacement file(folder / name);
        std::uint64_t written = 0;
        for (const auto& [offset, arguments] : members) {
            for (const Argument* argument : arguments) {
                const Blob& data = *argument->before->data;
                if (const std::uint64_t end = offset + data.size(); end > written) {
                    file.write(data.read(written - offset, end - written).view());
                    written = end;
                }
            }
        }
        file.commit();
        buffers.push_back({{"file", name}, {"misalignment", members[0][0]->address.value_or(0) % kAlignment}});
    }
}

OrderedJson argumentJson(const Argument& argument, const std::optional<Placement>& placement) {
    OrderedJson json{{"name", argument.parameter.name}};
    if (!placement) {
        json["bits"] = argument.bits.value_or(0);
        return json;
    }
    json["type"] = tensor::typeText(*argument.before);
    json["buffer"] = placement->buffer;
    json["offset"] = placement->offset;
    if (argument.parameter.kind == Parameter::Kind::Descriptor) {
        json["descriptor"] = {{"shape", argument.before->shape},
                              {"strides", tensor::stridesOf(*argument.before)},
                              {"nan_padding", tensor::propertyOf(*argument.before, "padding") == "nan"},
                              {"fields", OrderedJson::parse(analysis::descriptorFieldsOf(argument.before->properties,
                                                                                         argument.before->name))}};
    }
    return json;
}

OrderedJson archOf(const Variant& variant, std::string_view target) {
    if (const auto recorded = variant.metadata.find("arch"); target.empty() && recorded != variant.metadata.end()) {
        target = recorded->second;
    }
    if (!target.empty() && !target.starts_with("cuda") && !target.starts_with("sm")) {
        fail("it is for {}, and replay runs only on NVIDIA GPUs", printable(target));
    }
    target.remove_prefix(std::min(target.find_first_of("0123456789"), target.size()));
    const auto arch = parseNumber<int>(target.substr(0, target.find_first_not_of("0123456789")));
    return arch ? OrderedJson(*arch) : OrderedJson();
}

OrderedJson variantJson(const Job& job, const Options& options, std::size_t number) {
    const Variant& variant = job.variants[number];
    if (!variant.objection.empty() && !options.force && !options.compileOnly) {
        fail("{}. --force runs it all the same", printable(variant.objection));
    }
    const Signature signature = readSignature(variant.stage, variant.code, job.kernel);
    // Triton names the files of its cache after the kernel.
    if (signature.entry.find_first_of("/\\") != std::string::npos) {
        fail("'{}' is no name for a kernel", printable(signature.entry));
    }
    OrderedJson metadata = OrderedJson::object();
    for (const auto& [key, value] : variant.metadata) {
        const OrderedJson parsed = OrderedJson::parse(value, nullptr, false);
        metadata[key] = parsed.is_discarded() ? OrderedJson(value) : parsed;
    }
    std::optional<Dim3> block;
    if (isAssembled(variant)) {
        block = job.block ? job.block : signature.block;
        if (job.sharedBytes) {
            metadata["shared"] = *job.sharedBytes;
        }
        if (!options.compileOnly && signature.usesDynamicShared && !metadata.contains("shared")) {
            fail("it uses dynamic shared memory, whose size it does not state; give --shared BYTES");
        }
        if (!options.compileOnly && !block && signature.parameters && !metadata.contains("num_warps")) {
            fail("it does not state its threads; give --block X,Y,Z");
        }
    }
    return {{"name", variant.name},
            {"file", fmt::format("kernels/{}.{}", number, ir::nameOf(variant.stage))},
            {"recorded_binary", variant.recordedBinary.empty()
                                    ? OrderedJson()
                                    : OrderedJson(fmt::format("kernels/{}-recorded.cubin", number))},
            {"entry", signature.entry},
            {"arch", archOf(variant, signature.target)},
            {"ptx_target", signature.ptxTarget},
            {"block", block ? OrderedJson(*block) : OrderedJson()},
            {"record_bytes", variant.recordBytes},
            {"keep_stages", options.keepsStages},
            {"log_passes", options.keepsStages && variant.logsPasses},
            {"metadata", metadata}};
}

/// Numbers are text, since JSON has no NaN. Python's `struct` reads none of the small floats, so those get a table.
OrderedJson expectationJson(const Job& job, const Placements& placements) {
    if (!job.expectation || !placements.at(job.expectation->argument)) {
        return {};
    }
    const auto& [position, index, value, allowed] = *job.expectation;
    const tensor::Tensor& tensor = *job.arguments[position].before;
    const tensor::Shape strides = tensor::stridesOf(tensor);
    const std::size_t width = tensor::bytesOf(tensor.type);
    const auto element = std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0});
    OrderedJson json{{"cell", job.arguments[position].parameter.name + tensor::indexText(index)},
                     {"buffer", placements[position]->buffer},
                     {"offset", placements[position]->offset + static_cast<std::uint64_t>(element) * width},
                     {"bytes", width},
                     {"type", tensor::nameOf(tensor.type)},
                     {"value", fmt::to_string(value)},
                     {"allowed", fmt::to_string(allowed)}};
    if (width == 1) {
        json["values_by_byte"] = fmt::to_string(fmt::join(tensor::valuesByByte(tensor.type), " "));
    }
    return json;
}

void makeFolder(const fs::path& folder) {
    if (std::error_code error; !fs::create_directories(folder, error) && error) {
        fail("{}: cannot create: {}", folder.string(), error.message());
    }
}

} // namespace

fs::path runnerFolder() {
    const fs::path folder = installationRoot() / "lib/kdbg/replay";
    if (std::error_code ignored; !fs::exists(folder / "reproduce.py", ignored)) {
        fail("{}: the replay runner is missing from this installation", folder.string());
    }
    return folder;
}

Placements writeJobFolder(const Job& job, const Options& options, const fs::path& folder) {
    OrderedJson variants = OrderedJson::array();
    for (std::size_t number = 0; number < job.variants.size(); ++number) {
        try {
            variants.push_back(variantJson(job, options, number));
        } catch (const Error& error) {
            fail("{}: {}", printable(job.variants[number].name), error.what());
        }
    }
    if (!options.compileOnly) {
        requireArguments(job);
    }
    makeFolder(folder / "inputs");
    makeFolder(folder / "kernels");
    for (std::size_t number = 0; number < job.variants.size(); ++number) {
        writeFile(folder / variants[number]["file"].get<std::string>(), job.variants[number].code.view());
        if (const OrderedJson& recorded = variants[number]["recorded_binary"]; recorded.is_string()) {
            writeFile(folder / recorded.get<std::string>(), job.variants[number].recordedBinary.view());
        }
    }
    Placements placements = options.compileOnly ? Placements(job.arguments.size()) : place(job);
    OrderedJson arguments = OrderedJson::array();
    for (std::size_t position = 0; position < job.arguments.size(); ++position) {
        arguments.push_back(argumentJson(job.arguments[position], placements[position]));
    }
    const OrderedJson json{{"kernel", job.kernel},
                           {"grid", job.grid.value_or(Dim3{1, 1, 1})},
                           {"runs", options.runs},
                           {"compile_only", options.compileOnly},
                           {"compile_seconds", std::max(options.timeLimitSeconds, kLeastCompileSeconds)},
                           {"arguments", arguments},
                           {"expected", expectationJson(job, placements)},
                           {"buffers", writeBuffers(job, placements, folder)},
                           {"variants", variants}};
    writeFile(folder / "job.json", json.dump(2, ' ', true, OrderedJson::error_handler_t::replace) + '\n');
    return placements;
}

void writeReproducer(const Job& job, const Options& options, const fs::path& folder) {
    if (std::error_code ignored; fs::exists(folder, ignored) && !fs::exists(folder / "job.json", ignored) &&
                                 !(fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored))) {
        fail("{}: it holds something else; give a new or empty folder", folder.string());
    }
    Options running = options;
    running.compileOnly = false;
    OutputFolder output(folder);
    writeJobFolder(job, running, output.draft());
    for (const fs::directory_entry& file : fs::directory_iterator(runnerFolder())) {
        if (file.path().extension() == ".py") {
            writeFile(output.draft() / file.path().filename(), readFile(file.path()).view());
        }
    }
    output.commit();
}

} // namespace kdbg::replay
