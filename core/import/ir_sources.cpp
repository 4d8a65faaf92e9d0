#include "core/import/ir_sources.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/ir/origins.h"
#include "core/ir/source_finder.h"

namespace kdbg::importer {

void addSources(const Import& import, const std::set<std::string>& files) {
    const ir::SourceFinder finder(import.options.sourceRoots);
    std::multimap<std::string_view, InputFile*> inputs;
    for (InputFile& input : import.files) {
        if (ir::isSourceName(input.name)) {
            inputs.emplace(input.name, &input);
        }
    }
    for (const std::string& file : files) {
        std::vector<std::filesystem::path> given;
        for (auto [input, end] = inputs.equal_range(ir::baseName(file)); input != end; ++input) {
            given.push_back(input->second->path);
            input->second->claimed = true;
        }
        try {
            const auto matches = given.empty() ? finder.find(file) : ir::bestMatches(file, given);
            if (matches.size() == 1 && !import.session.sources.contains(file)) {
                import.session.sources.emplace(file, makeBlob(std::string(cleanText(readFile(matches[0])).view())));
            }
        } catch (const Error& error) {
            import.session.warn(FindingKind::SkippedFile, fmt::format("Skipped the source {}", error.what()));
        }
    }
}

} // namespace kdbg::importer
