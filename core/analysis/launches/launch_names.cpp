#include "core/analysis/launches/launch_names.h"

#include "core/analysis/code/kernel_resources.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/import/spool_limits.h"
#include "core/timeline/marks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace kdbg::analysis {
namespace {

using timeline::Launch;
using timeline::LaunchKind;
using timeline::Setup;

constexpr auto kChosenProperties = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"num_stages", "stage"}, {"num_warps", "warp"}, {"num_ctas", "CTA"}});

/// The other options that a `triton.Config` can set, each with the value that is not worth showing.
constexpr auto kRarerOptions =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"maxnreg", "null"},
                                                                  {"grf_mode", "default"},
                                                                  {"matrix_instr_nonkdim", "0"},
                                                                  {"kpack", "1"},
                                                                  {"waves_per_eu", "0"}});

/// "BLOCK=64" and the like, as the compiler was given them.
std::vector<std::string> optionsOf(const session::Session& session, KernelId id) {
    const session::Kernel& kernel = session[id];
    std::vector<std::string> options;
    const std::string_view config = propertyOf(kernel.properties, "config");
    for (std::string_view rest = config; !rest.empty();) {
        const std::size_t end = std::min(rest.find(", "), rest.size());
        // A comma within a value, such as a tuple's, begins no option.
        if (options.empty() || rest.substr(0, end).find('=') != std::string_view::npos) {
            options.emplace_back(rest.substr(0, end));
        } else {
            options.back().append(", ").append(rest.substr(0, end));
        }
        rest.remove_prefix(std::min(end + 2, rest.size()));
    }
    for (const auto& [key, usual] : kRarerOptions) {
        const std::string_view value = propertyOf(kernel.properties, key);
        const std::string option = fmt::format("{}={}", key, value);
        // Where it is not set, some versions of Intel's Triton give grf_mode the list of its choices.
        if (!value.empty() && value != usual && !value.starts_with('[') && std::ranges::count(options, option) == 0) {
            options.push_back(option);
        }
    }
    for (const auto& [key, unit] : kChosenProperties) {
        if (const auto found = kernel.properties.find(key); found != kernel.properties.end()) {
            std::erase(options, fmt::format("{}={}", key, found->second));
            if (key != "num_stages" || stagesAskedOf(session, id)) {
                options.push_back(fmt::format("{} {}{}", found->second, unit, found->second == "1" ? "" : "s"));
            }
        }
    }
    return options;
}

std::string lastResortLabel(const session::Session& session, KernelId kernel) {
    if (const std::optional<Hash>& binary = session[kernel].binary) {
        return binary->hex().substr(0, 8);
    }
    const std::vector<DocumentId> documents = session.documentsOf(kernel);
    return documents.empty() ? fmt::format("variant {}", indexOf(kernel))
                             : std::filesystem::path(session[documents.front()].name).filename().string();
}

/// Such as "GPU 1", where the process used others too.
std::string tellApart(const session::Session& session, ProcessId process, std::optional<DeviceId> device) {
    if (!device || std::ranges::none_of(session.launches.tracks(), [&](const timeline::Track& other) {
            return other.process == process && other.device && other.device != device;
        })) {
        return {};
    }
    const std::string_view number = propertyOf(session[*device].properties, "number");
    return "GPU " + (number.empty() ? std::to_string(indexOf(*device)) : std::string(number));
}

std::string joinedParts(std::vector<std::string> parts) {
    std::erase(parts, "");
    return fmt::format("{}", fmt::join(parts, " · "));
}

} // namespace

std::string nameOf(const session::Session& session, const Setup& setup) {
    if (setup.kind == LaunchKind::Kernel) {
        return setup.kernel ? session[*setup.kernel].name : "unknown kernel";
    }
    if (setup.kind == LaunchKind::Memset) {
        return "memset";
    }
    return setup.direction.empty() ? "copy" : "copy " + setup.direction;
}

std::string_view withoutScope(std::string_view name) {
    constexpr std::string_view kAnonymous = "(anonymous namespace)::";
    name.remove_prefix(name.starts_with("void ") ? 5 : 0);
    while (true) {
        const std::size_t end = name.starts_with(kAnonymous) ? kAnonymous.size() - 2 : name.find_first_of(":<( ");
        if (end == std::string_view::npos || !name.substr(end).starts_with("::") || end + 2 == name.size()) {
            return name;
        }
        name.remove_prefix(end + 2);
    }
}

std::string nameOf(const session::Session& session, ProcessId id) {
    const session::Process& process = session[id];
    const auto differs = [&](const auto& tracks, auto field) {
        return std::ranges::any_of(tracks, [&](const auto& other) { return field(other.process) != field(id); });
    };
    const auto varies = [&](auto field) {
        return differs(session.launches.tracks(), field) || differs(session.ranges.tracks(), field);
    };
    if (!varies(std::identity())) {
        return {};
    }
    const std::string_view rank = propertyOf(process.properties, "rank");
    std::string name =
        rank.empty() ? std::string(propertyOf(process.properties, "name")) : fmt::format("rank {}", rank);
    return joinedParts({varies([&](ProcessId each) -> auto& { return session[each].host; }) ? process.host : "",
                        name.empty() ? fmt::format("pid {}", process.pid) : std::move(name)});
}

std::string nameOf(const session::Session& session, ProcessId process, std::optional<DeviceId> device) {
    const std::string name = joinedParts(
        {nameOf(session, process), tellApart(session, process, device), device ? session[*device].name : ""});
    return name.empty() ? "Device" : name;
}

std::string nameOf(const session::Session& session, const timeline::Track& track) {
    return joinedParts({nameOf(session, track.process), tellApart(session, track.process, track.device),
                        fmt::format("stream {}", track.stream)});
}

std::string configurationOf(const session::Session& session, KernelId kernel) {
    std::vector<std::string> options = optionsOf(session, kernel);
    std::erase(options, "1 CTA");
    if (!options.empty() && !session[kernel].properties.contains("config")) {
        options.insert(options.begin(), "unknown constants");
    }
    return fmt::format("{}", fmt::join(options, ", "));
}

std::vector<std::string> configurationLabels(const session::Session& session, const std::vector<KernelId>& variants) {
    const auto choicesOf = [&](KernelId variant) {
        std::vector<std::string> options = optionsOf(session, variant);
        if (const auto flags = trim(propertyOf(session[variant].properties, "driver_build_flags")); !flags.empty()) {
            options.emplace_back(flags);
        }
        return options;
    };
    std::map<std::string, std::size_t> users;
    for (const KernelId variant : variants) {
        for (const std::string& option : choicesOf(variant)) {
            ++users[option];
        }
    }
    std::vector<std::string> labels;
    for (const KernelId variant : variants) {
        std::vector<std::string> options = choicesOf(variant);
        std::erase_if(options, [&](const std::string& option) { return users[option] == variants.size(); });
        labels.push_back(fmt::format("{}", fmt::join(options, ", ")));
    }
    const std::multiset<std::string> used(labels.begin(), labels.end());
    for (std::size_t index = 0; index < labels.size(); ++index) {
        if (std::string& label = labels[index]; label.empty() || used.count(label) > 1) {
            label += (label.empty() ? "" : ", ") + lastResortLabel(session, variants[index]);
        }
    }
    return labels;
}

std::vector<std::string> variantLabels(const session::Session& session) {
    std::map<std::string_view, std::vector<KernelId>> variantsByName;
    for (std::uint32_t index = 0; index < session.kernels.size(); ++index) {
        variantsByName[session.kernels[index].name].push_back(KernelId{index});
    }
    std::vector<std::string> labels(session.kernels.size());
    for (const auto& [name, variants] : variantsByName) {
        if (variants.size() > 1) {
            for (std::size_t index = 0; std::string& label : configurationLabels(session, variants)) {
                labels[indexOf(variants[index++])] = std::move(label);
            }
        }
    }
    return labels;
}

std::string describeRange(const session::Session& session, timeline::RangeId id) {
    const timeline::Range& range = session.ranges[id];
    const timeline::RangeTrack& track = session.ranges.trackOf(range);
    return joinedParts({range.duration > 0 ? formatDuration(static_cast<double>(range.duration)) : "",
                        session.ranges.labelOf(range).category, nameOf(session, track.process), track.name});
}

std::string describeLaunch(const session::Session& session, LaunchId id) {
    const Launch& launch = session.launches[id];
    const Setup& setup = session.launches.setupOf(launch);
    std::vector<std::string> facts;
    if (!launch.has(timeline::Untimed)) {
        facts.push_back(formatDuration(static_cast<double>(launch.duration)));
    }
    facts.push_back(nameOf(session, session.launches.trackOf(launch)));
    for (const auto& [label, size] : {std::pair("grid", setup.grid), {"block", setup.block}}) {
        if (size) {
            facts.push_back(fmt::format("{} {}", label, fmt::join(*size, "×")));
        }
    }
    if (setup.cluster && std::ranges::max(*setup.cluster) > 1) {
        facts.push_back(fmt::format("cluster {}", fmt::join(*setup.cluster, "×")));
    }
    if (setup.registers) {
        std::string edit;
        if (launch.has(timeline::Watched)) {
            edit = " with the watch";
        } else if (launch.has(timeline::Probed)) {
            edit = " with probes";
        }
        facts.push_back(formatCount(*setup.registers, "register") + edit);
    }
    if (setup.sharedBytes) {
        facts.push_back(formatBytes(*setup.sharedBytes) + " shared");
    }
    if (setup.localBytes.value_or(0) > 0) {
        facts.push_back(formatBytes(*setup.localBytes) + " local a thread");
    }
    if (setup.bytes) {
        facts.push_back(formatBytes(*setup.bytes));
    }
    if (launch.graphNode != 0) {
        facts.push_back(fmt::format("graph node {:#x}", launch.graphNode));
    }
    for (const timeline::MarkWords& words : timeline::kMarks) {
        if (launch.has(words.mark)) {
            facts.emplace_back(words.description);
        }
    }
    return fmt::format("{}", fmt::join(facts, " · "));
}

std::string describeRun(const session::Session& session) {
    std::vector<std::string> facts;
    if (const auto command = session.properties.find("command"); command != session.properties.end()) {
        facts.push_back(command->second);
    }
    for (const session::Device& device : session.devices) {
        if (!device.name.empty() && std::ranges::find(facts, device.name) == facts.end()) {
            facts.push_back(device.name);
        }
    }
    if (const std::string limits = importer::describeLimits(session.properties); !limits.empty()) {
        facts.push_back("recorded with " + limits);
    }
    if (const auto status = session.properties.find("exit_status"); status != session.properties.end()) {
        facts.push_back("exit status " + status->second);
    }
    return fmt::format("{}", fmt::join(facts, " · "));
}

} // namespace kdbg::analysis
