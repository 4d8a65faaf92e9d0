#include "core/replay/plan.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/error.h"
#include "core/base/input_files.h"
#include "core/base/text.h"
#include "core/instrument/safety.h"
#include "core/replay/arguments.h"
#include "core/replay/signature.h"
#include "core/tensor/cells.h"
#include "core/tensor/properties.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace kdbg::replay {
namespace {

/// Triton adds up to this many scratch pointers to a kernel's own parameters.
constexpr std::size_t kScratchPointers = 2;

bool isMlir(const Variant& variant) {
    return isTritonIr(variant.stage);
}

std::string valueOr(const Properties& properties, std::string_view key, const std::string& otherwise = {}) {
    const auto found = properties.find(key);
    return found != properties.end() ? found->second : otherwise;
}

void addMetadata(Properties& metadata, std::string_view json) {
    const auto parsed = nlohmann::json::parse(json, nullptr, false);
    if (parsed.is_object() && parsed.contains("num_warps")) {
        for (const auto& [key, value] : parsed.items()) {
            metadata[key] = value.is_string() ? value.get<std::string>() : value.dump();
        }
    }
}

/// Before Triton 3.6, a cluster can lie along any axes.
Dim3 clusterOf(const Properties& metadata) {
    const std::uint32_t blocks = std::max(parseNumber<std::uint32_t>(valueOr(metadata, "num_ctas")).value_or(1), 1U);
    const auto sides = nlohmann::json::parse(valueOr(metadata, "cluster_dims"), nullptr, false);
    if (sides.is_array() && sides.size() == 3 && std::ranges::all_of(sides, &nlohmann::json::is_number_unsigned)) {
        const auto cluster = sides.get<Dim3>();
        if (std::uint64_t{cluster[0]} * cluster[1] * cluster[2] == blocks) {
            return cluster;
        }
    }
    return {blocks, 1, 1};
}

Bytes contentOf(const session::Session& session, KernelId kernel, ir::Stage stage) {
    const std::optional<DocumentId> document = session.documentOf(kernel, stage);
    return document ? session[*document].content->readAll() : Bytes();
}

void adopt(Job& job, const Signature& signature, const Variant& variant) {
    job.kernel = signature.entry;
    job.parametersKnown = signature.parameters.has_value();
    job.arguments.clear();
    for (const Parameter& parameter : signature.parameters.value_or(std::vector<Parameter>())) {
        job.arguments.push_back({.parameter = parameter});
    }
    if (!isMlir(variant)) {
        // The runner passes Triton's scratch pointers itself.
        const bool needsScratch = valueOr(variant.metadata, "global_scratch_size", "0") != "0";
        for (std::size_t count = 0; count < kScratchPointers && !job.arguments.empty(); ++count) {
            const Parameter& last = job.arguments.back().parameter;
            if (last.kind == Parameter::Kind::Pointer && (last.unused || needsScratch)) {
                job.arguments.pop_back();
            }
        }
    }
    if (signature.loadsPointers) {
        job.warnings.emplace_back("The kernel makes addresses from integers. A replay's buffers lie elsewhere, so "
                                  "addresses that it finds in its arguments are no longer valid.");
    }
}

void check(Variant& variant, const Signature& signature, bool isEdit) {
    if (isMlir(variant)) {
        const instrument::Safety safety = instrument::safetyOf(ir::Module(variant.code));
        variant.verdict = safety.verdict;
        if (safety.hasObjection()) {
            const bool isHazard = safety.verdict == schedule::Verdict::Hazard;
            variant.objection = (isHazard ? "it has a hazard: " : "it is not known to be safe: ") + safety.reason;
        }
    } else if (signature.usesMbarriers) {
        variant.objection = "it uses mbarriers, which are checked only in TTGIR, and a wrong phase can hang the GPU";
    } else if (isEdit) {
        variant.objection = "it is not known to be safe: only TTIR and TTGIR can be checked";
    }
}

void requireSameParameters(const Job& job, const Variant& variant, const Signature& signature) {
    if (!signature.parameters || !job.parametersKnown) {
        return;
    }
    const std::vector<Parameter>& parameters = *signature.parameters;
    const std::size_t expected = job.arguments.size();
    if (parameters.size() < expected || parameters.size() > expected + (isMlir(variant) ? 0 : kScratchPointers)) {
        fail("it takes {} parameters, and {} takes {}", parameters.size(), printable(job.kernel), expected);
    }
    for (std::size_t position = 0; position < expected; ++position) {
        const Parameter& own = job.arguments[position].parameter;
        const Parameter& other = parameters[position];
        if (own.kind != other.kind && own.kind != Parameter::Kind::Untyped && other.kind != Parameter::Kind::Untyped) {
            fail("its parameter {} is of another kind than {} of {}", position, printable(own.name),
                 printable(job.kernel));
        }
    }
}

/// Files are known by their names alone, unless that is ambiguous.
std::string nameAmong(const std::filesystem::path& file, std::span<const std::filesystem::path> files) {
    const auto hasSameName = [&](const std::filesystem::path& other) { return other.filename() == file.filename(); };
    return std::ranges::count_if(files, hasSameName) > 1 ? file.string() : file.filename().string();
}

Bytes siblingOf(std::filesystem::path file, const char* extension) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(file.replace_extension(extension), ignored) ? cleanText(readInput(file))
                                                                                        : Bytes();
}

void bindSnapshot(Job& job, const tensor::Tensor& tensor) {
    const auto position = parseNumber<std::size_t>(tensor::propertyOf(tensor, "position"));
    if (position && !job.parametersKnown && *position < kMostParameters) {
        growArguments(job, *position + 1);
    }
    if (!position || *position >= job.arguments.size()) {
        return;
    }
    Argument& argument = job.arguments[*position];
    const std::string_view address = tensor::propertyOf(tensor, "address");
    if (!tensor::hasFlag(tensor, tensor::kOpenEnded)) {
        argument.parameter.name = tensor.name;
    } else if (tensor.name.find('+') != std::string::npos) {
        fail("{} passes a structure that holds pointers, which cannot be rebuilt", printable(job.kernel));
    }
    if (tensor.origin.source == tensor::Source::After) {
        argument.after = tensor;
    } else if (address.starts_with("0x")) {
        argument.before = tensor;
        std::from_chars(address.data() + 2, address.data() + address.size(), argument.address.emplace(), 16);
    } else {
        argument.bits = tensor::Cells(tensor).code(0);
    }
}

} // namespace

std::vector<LaunchId> snapshottedLaunches(const session::Session& session) {
    std::set<LaunchId> kept;
    for (const tensor::Tensor& tensor : session.tensors) {
        if (tensor.origin.source == tensor::Source::Before && tensor.origin.launch) {
            kept.insert(*tensor.origin.launch);
        }
    }
    std::vector<LaunchId> launches(kept.begin(), kept.end());
    std::erase_if(launches, [&](LaunchId launch) { return !session.launches.setupOf(launch).kernel; });
    std::ranges::stable_sort(launches, {}, [&](LaunchId launch) { return session.launches[launch].start; });
    return launches;
}

std::optional<LaunchId> chooseLaunch(const session::Session& session, const session::Selector& selector) {
    const session::Scope scope(session, selector);
    if (scope.launch() || session.launches.size() == 0) {
        return scope.launch();
    }
    const timeline::LaunchOrder order(session.launches);
    std::map<KernelId, LaunchId> firsts;
    for (const LaunchId launch : snapshottedLaunches(session)) {
        const KernelId kernel = *session.launches.setupOf(launch).kernel;
        if (scope.covers(kernel)) {
            firsts.emplace(kernel, launch);
        }
    }
    if (firsts.empty()) {
        fail("no launch{} has a snapshot of its arguments; record one with kdbg capture --snapshot {}",
             selector.kernel ? " of that kernel" : "", printable(selector.kernel.value_or("KERNEL")));
    }
    if (firsts.size() > 1) {
        std::vector<std::string> choices;
        choices.reserve(firsts.size());
        for (const auto& [kernel, launch] : firsts) {
            choices.push_back(fmt::format("{} ({})", *order.numberOf(launch), shortened(session[kernel].name, 40)));
        }
        choices.resize(std::min<std::size_t>(choices.size(), 12));
        fail("{} kernels have snapshots; choose with --launch: {}", firsts.size(),
             printable(fmt::format("{}", fmt::join(choices, ", "))));
    }
    return firsts.begin()->second;
}

Job planKernel(const session::Session& session, KernelId kernel) {
    Variant original{.name = "original", .metadata = session[kernel].properties};
    addMetadata(original.metadata, contentOf(session, kernel, ir::Stage::Metadata).view());
    for (const ir::Stage stage : {ir::Stage::Ttgir, ir::Stage::Cubin, ir::Stage::Ptx, ir::Stage::Ttir}) {
        if (original.code.empty()) {
            original.stage = stage;
            original.code = contentOf(session, kernel, stage);
        }
    }
    if (original.code.empty()) {
        fail("no IR or binary of {} was kept, so it cannot be replayed", printable(session[kernel].name));
    }
    if (original.stage == ir::Stage::Ttgir) {
        original.recordedBinary = contentOf(session, kernel, ir::Stage::Cubin);
    }
    Job job{.ttir = contentOf(session, kernel, ir::Stage::Ttir),
            .frontend = contentOf(session, kernel, ir::Stage::Frontend),
            .sources = session.sources,
            .recordedKernel = kernel};
    job.recordedTriton = valueOr(original.metadata, "triton_version");
    const Signature signature =
        readSignature(original.stage, original.code, valueOr(original.metadata, "symbol", session[kernel].name));
    adopt(job, signature, original);
    check(original, signature, false);
    job.variants.push_back(std::move(original));
    return job;
}

Job planLaunch(const session::Session& session, LaunchId launch) {
    const timeline::Setup& setup = session.launches.setupOf(launch);
    const std::vector<LaunchId> kept = snapshottedLaunches(session);
    if (std::ranges::find(kept, launch) == kept.end()) {
        const std::string name = printable(analysis::nameOf(session, setup));
        fail("this launch of {} has no snapshot of its arguments; record one with kdbg capture --snapshot {}", name,
             name);
    }
    Job job = planKernel(session, *setup.kernel);
    Variant& original = job.variants[0];
    // It has run, just as it is.
    original.objection.clear();
    job.recordedLaunch = launch;
    job.grid = setup.grid;
    if (job.grid) {
        std::ranges::transform(*job.grid, clusterOf(original.metadata), job.grid->begin(), std::divides());
    }
    if (!original.metadata.contains("num_warps")) {
        job.block = setup.block;
        job.sharedBytes = setup.sharedBytes;
    }
    if (const std::optional<DeviceId> device = session.launches.trackOf(session.launches[launch]).device) {
        job.recordedDevice = session[*device].name;
    }
    for (const tensor::Tensor& tensor : session.tensors) {
        const tensor::Source source = tensor.origin.source;
        if (tensor.origin.launch == launch && (source == tensor::Source::Before || source == tensor::Source::After)) {
            bindSnapshot(job, tensor);
        }
    }
    completeDescriptors(job);
    // What has run is not refused. Triton 3.5 leaves a promise on the wrong parameter when it takes a descriptor apart.
    for (Argument& argument : job.arguments) {
        if (argument.bits.value_or(0) % static_cast<std::uint64_t>(argument.parameter.divisibility) != 0) {
            argument.parameter.divisibility = 1;
        }
    }
    return job;
}

Job planFiles(std::span<const std::filesystem::path> files, std::string_view entry) {
    Job job;
    std::vector<Signature> signatures;
    for (const std::filesystem::path& file : files) {
        const Bytes content = readInput(file);
        try {
            Variant variant = variantOf(nameAmong(file, files), content);
            addMetadata(variant.metadata, siblingOf(file, ".json").view());
            signatures.push_back(readSignature(variant.stage, variant.code, entry));
            check(variant, signatures.back(), false);
            job.variants.push_back(std::move(variant));
        } catch (const Error& error) {
            fail("{}: {}", file.string(), error.what());
        }
    }
    // MLIR names and types the parameters; PTX at least counts them.
    auto richest = static_cast<std::size_t>(std::ranges::find_if(job.variants, isMlir) - job.variants.begin());
    if (richest == files.size()) {
        const auto known =
            std::ranges::find_if(signatures, [](const Signature& s) { return s.parameters.has_value(); });
        richest = known == signatures.end() ? 0 : static_cast<std::size_t>(known - signatures.begin());
    }
    adopt(job, signatures[richest], job.variants[richest]);
    for (std::size_t index = 0; index < files.size(); ++index) {
        try {
            requireSameParameters(job, job.variants[index], signatures[index]);
        } catch (const Error& error) {
            fail("{}: {}", files[index].string(), error.what());
        }
    }
    job.recordedTriton = valueOr(job.variants[0].metadata, "triton_version");
    const auto textAt = [&](ir::Stage stage, const char* extension) {
        if (job.variants[0].stage == stage) {
            return job.variants[0].code;
        }
        return job.variants[0].stage > stage ? siblingOf(files[0], extension) : Bytes();
    };
    job.frontend = textAt(ir::Stage::Frontend, ".source");
    job.ttir = textAt(ir::Stage::Ttir, ".ttir");
    if (isMlir(job.variants[0])) {
        job.sources = instrument::findSources(ir::Module(job.variants[0].code), ir::SourceFinder({}));
    }
    return job;
}

Variant editedVariant(const Job& job, const std::string& name, const Bytes& code) {
    try {
        Variant variant = variantOf(name, code);
        variant.metadata = job.variants.at(0).metadata;
        const Signature signature = readSignature(variant.stage, variant.code, job.kernel);
        requireSameParameters(job, variant, signature);
        check(variant, signature, true);
        if (variant.code.view() == job.variants[0].code.view() ||
            variant.code.view() == job.variants[0].recordedBinary.view()) {
            variant.objection = job.variants[0].objection;
        }
        return variant;
    } catch (const Error& error) {
        fail("{}: {}", printable(name), error.what());
    }
}

Variant editedVariant(const Job& job, const std::filesystem::path& file) {
    Variant variant = editedVariant(job, file.string(), readInput(file));
    addMetadata(variant.metadata, isMlir(variant) ? std::string_view() : siblingOf(file, ".json").view());
    return variant;
}

Variant recompiledVariant(const Job& job, ir::Stage from) {
    const Variant& original = job.variants.at(0);
    Variant variant{
        .stage = from, .code = from == ir::Stage::Ttir ? job.ttir : job.frontend, .metadata = original.metadata};
    // The metadata also counts the warps that specialisation adds.
    if (const auto own = readSignature(original.stage, original.code, job.kernel).warps) {
        variant.metadata["num_warps"] = std::to_string(*own);
    }
    return variant;
}

std::vector<Variant> recompiledVariants(const Job& job, std::span<const int> stages, std::span<const int> warps) {
    if (stages.empty() && warps.empty()) {
        return {};
    }
    const bool isFrontend = job.variants.at(0).stage == ir::Stage::Frontend;
    if (job.ttir.empty() && !isFrontend) {
        fail("other stages or warps are compiled from the TTIR, and there is none of {}", printable(job.kernel));
    }
    std::vector<Variant> variants{recompiledVariant(job, isFrontend ? ir::Stage::Frontend : ir::Stage::Ttir)};
    for (const auto& [key, counts] : {std::pair("num_stages", stages), std::pair("num_warps", warps)}) {
        if (counts.empty()) {
            continue;
        }
        for (const Variant& from : std::exchange(variants, {})) {
            for (const int count : counts) {
                Variant& variant = variants.emplace_back(from);
                variant.metadata[key] = std::to_string(count);
                variant.name += fmt::format("{}{}={}", from.name.empty() ? "" : ",", key, count);
            }
        }
    }
    return variants;
}

} // namespace kdbg::replay
