#include "core/import/host/generated_code.h"

#include "core/base/text.h"

namespace kdbg::importer::host {
namespace {

constexpr std::string_view kCommentPrefix = "# kdbg ";

/// Those that the line lacks are empty.
std::array<std::string_view, 6> fieldsOfComment(std::string_view line) {
    std::array<std::string_view, 6> fields;
    for (std::string_view& field : fields) {
        field = line.substr(0, line.find('\t'));
        line.remove_prefix(std::min(field.size() + 1, line.size()));
    }
    return fields;
}

} // namespace

std::vector<CommentedKernel> readKernelComments(std::string_view code, session::HostWorkBuilder& builder,
                                                CodeOwners& owners) {
    std::vector<CommentedKernel> kernels;
    std::map<std::string_view, std::optional<session::StackId>> stacks;
    bool isOpen = false;
    for (std::uint32_t number = 1; !code.empty(); ++number) {
        const std::string_view line = trim(takeLine(code));
        if (!line.starts_with(kCommentPrefix)) {
            isOpen = isOpen && !line.starts_with("def ") && !line.starts_with("return ");
            if (isOpen) {
                kernels.back().endLine = number + 1;
            }
            continue;
        }
        const auto fields = fieldsOfComment(line.substr(kCommentPrefix.size()));
        if (fields[0] == "kernel") {
            kernels.push_back({number, number, parseNumber<std::size_t>(fields[1]).value_or(0)});
            isOpen = true;
        } else if (fields[0] == "stack" && !fields[1].empty()) {
            const session::Frame frame{std::string(fields[5]), parseNumber<std::uint32_t>(fields[3]).value_or(0),
                                       std::string(fields[4])};
            stacks[fields[1]] = owners.push(builder, stacks[fields[2]], frame);
        } else if (fields[0] == "op" && isOpen) {
            kernels.back().ops.push_back(
                {std::string(fields[1]), stacks[fields[2]], {std::string(fields[4]), std::string(fields[3])}});
        }
    }
    std::erase_if(kernels, [](const CommentedKernel& kernel) { return kernel.main >= kernel.ops.size(); });
    return kernels;
}

} // namespace kdbg::importer::host
