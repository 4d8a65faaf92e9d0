#include "core/replay/replay.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/cubin.h"
#include "core/replay/outputs.h"
#include "core/replay/runner_process.h"
#include "core/replay/stale_outputs.h"
#include "core/triton/ops.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <set>

namespace kdbg::replay {
namespace {

using Json = nlohmann::json;

/// The runner limits each compilation itself. This covers a runner that is stuck anywhere else.
constexpr double kSilenceSeconds = 180;

Timing timingOf(std::vector<double> times) {
    std::ranges::sort(times);
    const auto quantile = [&](double fraction) {
        const double place = fraction * static_cast<double>(times.size() - 1);
        const auto below = static_cast<std::size_t>(place);
        return std::lerp(times[below], times[std::min(below + 1, times.size() - 1)],
                         place - static_cast<double>(below));
    };
    return {quantile(0.5), quantile(0.25), quantile(0.75), times.front(), times.back(), static_cast<int>(times.size())};
}

std::string pythonOf(const Options& options) {
    const char* variable = std::getenv("KDBG_PYTHON");
    if (options.python.empty()) {
        return variable && *variable ? variable : "python3";
    }
    return options.python;
}

class Run {
public:
    Run(const Job& job, const Options& options, const Progress& progress)
        : m_job(job), m_options(options), m_progress(progress), m_outputs(job.variants.size()) {
        m_result = {.kernel = job.kernel, .warnings = job.warnings};
        for (const Variant& variant : job.variants) {
            m_result.variants.push_back({.name = variant.name, .verdict = variant.verdict});
        }
    }

    Result finish() {
        m_progress.report("Writing the inputs", 0);
        const StaleOutputs stale(m_job);
        const Placements placements = writeJobFolder(stale.scrambled(), m_options, m_folder.path());
        while (!attempt()) {
        }
        if (!m_job.recordedTriton.empty() && !m_result.triton.empty() && m_job.recordedTriton != m_result.triton) {
            warn(fmt::format("The kernel was compiled by Triton {}, and {} has {}. IR and speed differ between "
                             "versions; --python chooses another.",
                             m_job.recordedTriton, pythonOf(m_options), m_result.triton));
        }
        m_progress.report("Comparing outputs", 1);
        stale.restore(placements, m_outputs);
        compareOutputs(m_job, m_options, placements, m_outputs, m_result);
        return std::move(m_result);
    }

private:
    /// False if a variant took the process down. It is then left out, and the others need a new one.
    bool attempt() {
        const std::string folder = m_folder.path().string();
        std::vector<std::string> command{pythonOf(m_options),
                                         (runnerFolder() / "reproduce.py").string(),
                                         "--events",
                                         "--job",
                                         folder,
                                         "--work",
                                         folder};
        for (std::size_t number = 0; number < m_result.variants.size(); ++number) {
            if (!m_result.variants[number].error.empty()) {
                command.push_back(fmt::format("--skip={}", number));
            }
        }
        RunnerProcess runner(command, m_folder / "runner.log");
        m_running.reset();
        const double limit = m_options.timeLimitSeconds;
        while (const auto line = runner.nextLine(m_running ? limit : limit + kSilenceSeconds,
                                                 [&] { m_progress.report(m_task, m_fraction); })) {
            // A wrapper round Python, or its site files, may print before the runner does.
            const Json event = Json::parse(*line, nullptr, false);
            const std::string kind = event.is_object() ? event.value("event", "") : "";
            if (kind == "done") {
                return true;
            }
            if (!kind.empty()) {
                take(kind, event);
            }
            if (kind == "faulted") {
                return false;
            }
        }
        if (!m_running) {
            fail("{}: the replay {}: {}", printable(pythonOf(m_options)), runner.hasEnded() ? "failed" : "got stuck",
                 lastWords());
        }
        m_result.variants[*m_running].error = runner.hasEnded() ? "the process died while it ran: " + lastWords()
                                                                : fmt::format("it did not end within {} s", limit);
        return false;
    }

    std::string lastWords() const {
        const Bytes log = readFile(m_folder / "runner.log");
        const std::string_view text = trim(log.view());
        return text.empty() ? "it gave no reason" : printable(shortened(text.substr(text.rfind('\n') + 1), 300));
    }

    void warn(std::string warning) {
        if (std::ranges::find(m_result.warnings, warning) == m_result.warnings.end()) {
            m_result.warnings.push_back(std::move(warning));
        }
    }

    void take(std::string_view kind, const Json& event) {
        const auto text = [&](const char* key) {
            return event.at(key).is_string() ? event[key].get<std::string>() : "";
        };
        if (kind == "error") {
            fail("{}", printable(text("error")));
        } else if (kind == "started") {
            m_result.device = text("device");
            m_result.triton = text("triton");
            m_task = "Compiling";
        } else if (kind == "ran") {
            m_running.reset();
        } else if (kind == "round") {
            m_task = "Timing";
            m_fraction = event.at("fraction");
        } else {
            takeOfVariant(kind, event.at("variant"), event);
        }
    }

    void takeOfVariant(std::string_view kind, std::size_t number, const Json& event) {
        VariantResult& variant = m_result.variants.at(number);
        if (kind == "running") {
            m_running = number;
        } else if (kind == "compiled") {
            m_compiled.insert(number);
            m_fraction = static_cast<double>(m_compiled.size()) / static_cast<double>(m_job.variants.size());
            if (event.at("shared").is_number()) {
                variant.sharedBytes = event["shared"].get<std::uint64_t>();
            }
            readResources(number);
            readStages(number);
        } else if (kind == "loaded") {
            variant.registers = event.at("registers").get<std::uint32_t>();
            variant.spills = event.at("spills").get<std::uint32_t>();
            variant.sharedBytes = event.at("shared").get<std::uint64_t>();
        } else if (kind == "fell_back") {
            warn(fmt::format("The recorded binary stands in for {}, which did not compile: {}", variant.name,
                             explained(number, event.at("error"))));
        } else if (kind == "left_out") {
            warn(fmt::format("{}: {}, which replay cannot give this Triton. Its code may differ from the recorded.",
                             variant.name, printable(event.at("error").get<std::string>())));
        } else if (kind == "not_compiled") {
            variant.error = explained(number, event.at("error"));
        } else if (kind == "measured") {
            takeMeasurement(number, event);
        } else if (kind != "judged") {
            variant.error = event.at("error");
        }
    }

    /// Without a GPU, only the binary can tell.
    void readResources(std::size_t number) {
        const Bytes binary = readFile(m_folder / fmt::format("{}.bin", number));
        if (m_options.compileOnly && ir::looksLikeCubin(binary.view())) {
            const ir::Cubin cubin = ir::readCubin(binary.view());
            if (const ir::CubinFunction* function = cubin.find(m_job.kernel)) {
                m_result.variants[number].registers = function->registers;
                m_result.variants[number].spills = function->stackBytes.value_or(0) / 4;
            }
        }
    }

    void readStages(std::size_t number) {
        for (const ir::Stage stage : {ir::Stage::Ttir, ir::Stage::Ttgir, ir::Stage::Ptx, ir::Stage::PassLog}) {
            const std::filesystem::path file = m_folder / fmt::format("{}.{}", number, ir::nameOf(stage));
            if (std::error_code ignored; std::filesystem::exists(file, ignored)) {
                m_result.variants[number].stages[stage] = cleanText(readFile(file));
            }
        }
    }

    std::string explained(std::size_t number, const std::string& error) const {
        const Variant& variant = m_job.variants[number];
        const bool isMlir = isTritonIr(variant.stage);
        std::string writer;
        if (isMlir && !m_job.recordedTriton.empty() && m_job.recordedTriton != m_result.triton) {
            writer = "Triton " + m_job.recordedTriton;
        } else if (isMlir && triton::mentionsFormerGpuDialect(variant.code.view())) {
            writer = "a Triton that still called its dialect triton_gpu";
        }
        return writer.empty() || m_result.triton.empty()
                   ? error
                   : fmt::format("{}. The IR comes from {}, and this is Triton {}, which need not read it: give the "
                                 "Python that made it with --python, or replay its PTX",
                                 error, writer, m_result.triton);
    }

    void takeMeasurement(std::size_t number, const Json& event) {
        VariantResult& variant = m_result.variants[number];
        if (!event.at("times").empty()) {
            variant.timing = timingOf(event["times"]);
        }
        for (const Json& files : event.at("outputs")) {
            variant.wrote = variant.wrote || !files.empty();
            Buffers& buffers = m_outputs[number].emplace_back();
            for (const auto& [buffer, name] : files.items()) {
                BlobPtr& content = m_files[name];
                content = content ? content : makeBlob(readFile(m_folder / name.get<std::string>()));
                buffers[parseNumber<std::size_t>(buffer).value_or(0)] = content;
            }
        }
        if (m_job.variants[number].recordBytes > 0) {
            variant.records = readFile(m_folder / fmt::format("{}.records", number));
        }
    }

    const Job& m_job;
    const Options& m_options;
    const Progress& m_progress;
    TemporaryDirectory m_folder;
    Result m_result;
    std::vector<std::vector<Buffers>> m_outputs;
    std::map<std::string, BlobPtr> m_files;
    std::set<std::size_t> m_compiled;
    std::optional<std::size_t> m_running;
    std::string m_task = "Starting Python";
    double m_fraction = 0;
};

} // namespace

std::optional<double> Result::speedup(const VariantResult& variant) const {
    const std::optional<Timing>& first = variants.at(0).timing;
    return first && variant.timing && variant.timing->median > 0 ? std::optional(first->median / variant.timing->median)
                                                                 : std::nullopt;
}

Result run(const Job& job, const Options& options, const Progress& progress) {
    return Run(job, options, progress).finish();
}

} // namespace kdbg::replay
