#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/profile/kernel/counting/describe_counts.h"
#include "core/session/session_file.h"
#include "tests/support/paths.h"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace kdbg::profile {
namespace {

using Catch::Matchers::ContainsSubstring;
using Metrics = std::map<std::string, double>;

/// The launches of a session in tests/data/limits, by the names of their kernels.
struct LimitScenes {
    explicit LimitScenes(std::string_view name)
        : session(session::open(test::dataPath(fmt::format("limits/{}.kdbgsession", name)))) {
        for (std::uint32_t id = 0; id < session.launches.size(); ++id) {
            if (const timeline::Setup& setup = session.launches.setupOf(LaunchId{id}); setup.call) {
                launches[session[*setup.kernel].name].push_back(LaunchId{id});
            }
        }
    }

    /// Of the launch whose time is the median.
    KernelProfile profileOf(const KernelProfiler& profiler, const std::string& name) const {
        std::vector<LaunchId> own = launches.at(name);
        std::ranges::sort(own, {}, [&](LaunchId id) { return session.launches[id].duration; });
        return profiler.profile({own[own.size() / 2]});
    }
    KernelProfile profileOf(const std::string& name) const { return profileOf(KernelProfiler(session), name); }

    std::map<std::string, KernelProfile> profileAll() const {
        const KernelProfiler profiler(session);
        std::map<std::string, KernelProfile> profiles;
        std::ranges::for_each(std::views::keys(launches), [&](const std::string& name) { profiles[name]; });
        parallelFor(profiles.size(), [&](std::size_t at) {
            auto& [name, profile] = *std::next(profiles.begin(), static_cast<std::ptrdiff_t>(at));
            profile = profileOf(profiler, name);
        });
        return profiles;
    }

    session::Session session;
    std::map<std::string, std::vector<LaunchId>> launches;
};

std::map<std::string, Metrics> countsOfNsightCompute() {
    const Bytes text = readFile(test::dataPath("limits/accesses.csv"));
    std::string_view rest = text.view();
    const auto takeCells = [&] {
        std::vector<std::string> cells;
        for (const auto cell : std::views::split(takeLine(rest), ',')) {
            cells.emplace_back(cell.begin(), cell.end());
        }
        return cells;
    };
    const std::vector<std::string> names = takeCells();
    std::map<std::string, Metrics> kernels;
    while (!rest.empty()) {
        const std::vector<std::string> cells = takeCells();
        for (std::size_t at = 1; at < cells.size(); ++at) {
            kernels[cells[0]][names[at]] = std::stod(cells[at]);
        }
    }
    return kernels;
}

/// TMA bypasses the counters of L1.
double sumOverWarps(const KernelProfile& profile, std::optional<GlobalAccess::Kind> kind,
                    std::optional<std::uint64_t> GlobalAccess::* count) {
    double sum = 0;
    for (const GlobalAccess& access : profile.accesses) {
        const bool counts = access.kind == kind.value_or(access.kind) && access.path != GlobalAccess::Path::Tma;
        sum += counts ? static_cast<double>((access.*count).value()) : 0;
    }
    return sum;
}

double sumOfMetrics(const Metrics& metrics, std::string_view prefix) {
    double sum = 0;
    for (const auto& [name, value] : metrics) {
        sum += name.starts_with(prefix) ? value : 0;
    }
    return sum;
}

void checkTraffic(const KernelProfile& profile, const Metrics& metrics) {
    using enum GlobalAccess::Kind;
    for (const auto& [word, count] :
         {std::pair("requests", &GlobalAccess::requests), {"sectors", &GlobalAccess::sectors}}) {
        const std::string_view counter = word;
        const auto measured = [&](std::string_view op) {
            return metrics.at(fmt::format("l1tex__t_{}_pipe_lsu_mem_global_op_{}.sum", counter, op));
        };
        const double tolerance = profile.isEstimate ? 0.001 : 0;
        INFO(word);
        CHECK(sumOverWarps(profile, Load, count) == Catch::Approx(measured("ld")).epsilon(tolerance));
        CHECK(sumOverWarps(profile, Store, count) == Catch::Approx(measured("st")).epsilon(tolerance));
        // The code that makes a descriptor has atomics of its own, which are no op of the IR.
        if (profile.name != "matmul_descriptors") {
            CHECK(sumOverWarps(profile, Atomic, count) == measured("atom") + measured("red"));
        }
    }
}

const Finding* findingOfPair(const KernelProfile& profile) {
    const auto found = std::ranges::find_if(
        profile.findings, [&](const Finding& it) { return profile.name.starts_with(nameOf(it.kind)); });
    return found == profile.findings.end() ? nullptr : &*found;
}

} // namespace

TEST_CASE("a kernel's counts are those that Nsight Compute measured") {
    const std::map<std::string, KernelProfile> profiles = LimitScenes("accesses").profileAll();
    const std::map<std::string, Metrics> measured = countsOfNsightCompute();
    REQUIRE(measured.size() >= 47);
    for (const auto& [name, metrics] : measured) {
        INFO(name);
        const KernelProfile& profile = profiles.at(name);
        checkTraffic(profile, metrics);
        CHECK(100 * profile.occupancy->fraction ==
              Catch::Approx(metrics.at("sm__maximum_warps_per_active_cycle_pct")).margin(0.01));
        CHECK(profile.occupancy->waves == Catch::Approx(metrics.at("launch__waves_per_multiprocessor")).margin(0.0051));
        if (name != "matmul_descriptors") {
            CHECK(sumOverWarps(profile, std::nullopt, &GlobalAccess::idealSectors) ==
                  Catch::Approx(metrics.at("memory_l2_theoretical_sectors_global_ideal"))
                      .epsilon(name == "repeated_odd" ? 0.06 : 0.02));
        }
    }
    for (const char* name :
         {"shared_plain", "shared_half_swizzled", "shared_swizzled", "matmul_unaligned", "bias_narrow"}) {
        double wavefronts = 0;
        std::ranges::for_each(profiles.at(name).sharedAccesses, [&](const SharedAccess& it) {
            wavefronts += static_cast<double>(it.wavefronts.value());
        });
        CHECK(wavefronts == measured.at(name).at("memory_l1_wavefronts_shared"));
    }
    for (const char* name : {"matmul_f16", "matmul_ragged", "matmul_unaligned", "matmul_tf32", "matmul_fp8",
                             "matmul_i8", "matmul_descriptors"}) {
        CHECK(profiles.at(name).work->flops() == sumOfMetrics(measured.at(name), "sm__ops_path_tensor"));
    }
    for (const char* name : {"contiguous_f32", "matmul_ieee", "polynomial_f32", "polynomial_f64", "bias_wide"}) {
        const Metrics& metrics = measured.at(name);
        const std::string ops = "smsp__sass_thread_inst_executed_op_";
        CHECK(profiles.at(name).work->flops() ==
              sumOfMetrics(metrics, ops) + sumOfMetrics(metrics, ops + "ffma") + sumOfMetrics(metrics, ops + "dfma"));
    }
    for (const char* name : {"contiguous_f32", "huge_grid", "row_sums", "row_sums_pipelined"}) {
        CHECK(static_cast<double>(profiles.at(name).work->bytesRead) ==
              Catch::Approx(measured.at(name).at("dram__bytes_read.sum")).epsilon(0.01));
    }
}

TEST_CASE("a kernel's FLOPs and bytes are those of its formula") {
    const LimitScenes scenes("accesses");
    const auto check = [&](const std::string& name, Unit unit, double flops, std::uint64_t read,
                           std::uint64_t written) {
        INFO(name);
        const Work work = scenes.profileOf(name).work.value();
        CHECK(work[unit] == flops);
        CHECK(work.bytesRead == read);
        CHECK(work.bytesWritten == written);
    };
    check("matmul_f16", Unit::TensorF16, 2.0 * 4096 * 4096 * 4096, 2 * 4096 * 4096 * 2, 4096 * 4096 * 2);
    // A mask saves bytes, but the padding of a tile is still computed.
    check("matmul_ragged", Unit::TensorF16, 2.0 * 256 * 192 * 352, (200 + 144) * 336 * 2, 200 * 144 * 2);
    check("matmul_descriptors", Unit::TensorF16, 2.0 * 384 * 256 * 320, (304 + 256) * 320 * 2, 304 * 256 * 2);
    check("matmul_ieee", Unit::F32, 2.0 * 256 * 256 * 256, 2 * 256 * 256 * 4, 256 * 256 * 4);
    // Each of 4 heads has 2 + 4 + ... + 16 steps of two dots.
    check("attention", Unit::TensorF16, 4 * 72 * 2 * 2.0 * 128 * 64 * 64, 3 * 4 * 1000 * 64 * 2, 4 * 1000 * 64 * 2);
    check("softmax", Unit::Special, 300 * 1024, 300 * 1000 * 2, 300 * 1000 * 2);
    check("every_other", Unit::F32, 8192, 8192 * 4, 8192 * 4);
    check("atomic_f32", Unit::F32, 256 * 512, (256 + 4) * 512 * 4, 4 * 512 * 4);
}

TEST_CASE("a sample of a grid's programs gives nearly the counts of all, and says that it is one") {
    const LimitScenes scenes("accesses");
    for (const analysis::RecordedCall& call : analysis::recordedCalls(scenes.session)) {
        const std::string& name = scenes.session[call.kernel].name;
        if (!std::set<std::string>{"ragged_tiles", "softmax", "bias_wide", "atomic_f32", "transposed", "matmul_tf32"}
                 .contains(name)) {
            continue;
        }
        const counting::VariantModel model(scenes.session,
                                           analysis::readKernelCode(scenes.session, call.kernel, {ir::Stage::Ttgir}));
        KernelProfile all;
        KernelProfile sampled;
        describeCounts(all, model, call, countLaunch(model, call, 1e9));
        describeCounts(sampled, model, call, countLaunch(model, call, 1));
        INFO(name);
        CHECK_FALSE(all.isEstimate);
        CHECK(sampled.isEstimate);
        CHECK(sampled.accesses.front().isEstimate);
        CHECK(sampled.work->flops() == all.work->flops());
        CHECK(static_cast<double>(sampled.work->bytes()) == Catch::Approx(all.work->bytes()).epsilon(0.02));
        CHECK(sumOverWarps(sampled, std::nullopt, &GlobalAccess::requests) ==
              sumOverWarps(all, std::nullopt, &GlobalAccess::requests));
    }
}

TEST_CASE("what depends on data or arguments that were not recorded is unknown") {
    LimitScenes scenes("accesses");
    scenes.session.tensors.clear();
    const KernelProfile gather = scenes.profileOf("gather");
    const auto table = std::ranges::find(gather.accesses, "x", &GlobalAccess::tensor);
    CHECK(table->requests == 64);
    CHECK_FALSE(table->sectors);
    CHECK(table->examples.empty());
    CHECK(gather.isEstimate);
    CHECK_THAT(gather.notes.at(0), ContainsSubstring("upper bound"));

    scenes.session.calls = nullptr;
    for (const char* name : {"matmul_ragged", "odd_length"}) {
        const KernelProfile unknown = scenes.profileOf(name);
        CHECK_FALSE(unknown.work);
        CHECK_FALSE(unknown.limit);
        CHECK_FALSE(unknown.accesses.at(0).requests);
        CHECK(unknown.accesses.at(0).vectorBytes > 0);
        CHECK(unknown.occupancy);
    }
}

TEST_CASE("without PTX, the IR alone gives the same widths and the same conflicts") {
    LimitScenes scenes("accesses");
    const std::map<std::string, KernelProfile> confirmed = scenes.profileAll();
    std::erase_if(scenes.session.documents, [](const session::Document& it) { return it.stage == ir::Stage::Ptx; });
    const std::map<std::string, KernelProfile> predicted = scenes.profileAll();
    for (const auto& [name, profile] : predicted) {
        INFO(name);
        CHECK(std::ranges::equal(profile.accesses, confirmed.at(name).accesses, {}, &GlobalAccess::vectorBytes,
                                 &GlobalAccess::vectorBytes));
    }
    CHECK(predicted.at("shared_plain").sharedAccesses.at(1).conflictWays == 32);
    CHECK(predicted.at("shared_half_swizzled").sharedAccesses.at(1).conflictWays == 4);
}

TEST_CASE("each remedy saved about what was estimated, and ended its finding") {
    const std::map<std::string, KernelProfile> profiles = LimitScenes("remedies").profileAll();
    std::set<FindingKind> kinds;
    for (const auto& [name, before] : profiles) {
        INFO(name);
        if (before.limit->ns > 0.7 * *before.ns && !name.starts_with("bank_conflicts_operand")) {
            CHECK(before.findings.empty());
        }
        if (!name.ends_with("_before")) {
            continue;
        }
        const KernelProfile& after = profiles.at(name.substr(0, name.rfind('_')) + "_after");
        const Finding* const finding = findingOfPair(before);
        REQUIRE(finding != nullptr);
        kinds.insert(finding->kind);
        CHECK(finding->severity == Severity::Warning);
        CHECK(finding->source->file.ends_with("kernels.py"));
        CHECK(*before.ns - *after.ns > 0.5 * static_cast<double>(*finding->gainNs));
        CHECK(*before.ns - *after.ns < 2 * static_cast<double>(*finding->gainNs));
        CHECK(findingOfPair(after) == nullptr);
    }
    CHECK(kinds.size() == 10);
    CHECK_THAT(findingOfPair(profiles.at("not_vectorised_offset_before"))->remedy,
               ContainsSubstring("tl.multiple_of(value, 16)"));
    CHECK_THAT(findingOfPair(profiles.at("not_vectorised_padding_before"))->remedy,
               ContainsSubstring("Pad the tensors so that K"));
    CHECK_THAT(findingOfPair(profiles.at("not_vectorised_pointer_before"))->remedy, ContainsSubstring("a.clone()"));
    CHECK_THAT(findingOfPair(profiles.at("bank_conflicts_fp8_before"))->remedy, ContainsSubstring("along K"));
    CHECK_THAT(findingOfPair(profiles.at("bank_conflicts_operand_before"))->remedy, ContainsSubstring("along N"));
    CHECK_THAT(findingOfPair(profiles.at("not_pipelined_loop_before"))->remedy, ContainsSubstring("tl.range"));
    CHECK_THAT(findingOfPair(profiles.at("not_pipelined_dot_before"))->remedy, ContainsSubstring("Launch the kernel"));
    CHECK_THAT(findingOfPair(profiles.at("atomic_contention_tile_before"))->remedy, ContainsSubstring("tl.sum"));
}

TEST_CASE("a wasteful access gets no finding where the kernel is fast all the same") {
    const LimitScenes scenes("remedies");
    const KernelProfiler profiler(scenes.session);
    const LaunchId launch = scenes.launches.at("uncoalesced_store_before").front();
    const KernelProfile slow = profiler.profile({launch, 300'000});
    REQUIRE(slow.findings.size() == 1);
    CHECK(profiler.profile({launch, 300'000, 7}).findings.at(0).gainNs == 7 * *slow.findings[0].gainNs);
    CHECK(profiler.profile({launch, 1.3 * slow.limit->ns}).findings.empty());
}

} // namespace kdbg::profile
