#include "app/cli/kernel_pictures.h"

#include "app/cli/inputs.h"
#include "core/base/error.h"
#include "core/base/output_file.h"
#include "core/base/text.h"
#include "core/draw/kernel/annotated_source.h"
#include "core/draw/kernel/roofline.h"
#include "core/draw/kernel/thread_map.h"
#include "core/draw/svg.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace kdbg::cli {
namespace {

constexpr double kKernelPictureWidth = 1200;

const profile::KernelProfile& firstWithAccesses(std::span<const profile::KernelProfile> kernels) {
    const auto found = std::ranges::find_if(kernels, [](const auto& kernel) { return !kernel.accesses.empty(); });
    if (found == kernels.end()) {
        fail("there are no accesses to draw: kdbg counts them for Triton kernels whose arguments were recorded");
    }
    return *found;
}

/// Of several on the line, it is the one that is most worth a look.
profile::GlobalAccess accessToDraw(profile::KernelProfile kernel, std::optional<std::uint32_t> line) {
    std::set<std::uint32_t> lines;
    std::erase_if(kernel.accesses, [&](const profile::GlobalAccess& access) {
        if (access.source) {
            lines.insert(access.source->line);
        }
        return line && (!access.source || access.source->line != *line);
    });
    if (kernel.accesses.empty()) {
        fail("{} has no load, store or atomic on line {}; it has them on lines {}", printable(kernel.name), *line,
             fmt::join(lines, ", "));
    }
    return kernel.accesses[*draw::mostTellingAccess(kernel)];
}

} // namespace

void KernelPictures::addTo(CLI::App& command) {
    command.add_option("--roofline", m_roofline, "Draw the kernels on a roofline plot")->type_name("FILE.svg");
    command
        .add_option("--annotate", m_source, "Draw the costliest Triton kernel's source, with the counts of each access")
        ->type_name("FILE.svg");
    CLI::Option* const threads =
        command.add_option("--threads", m_threads, "Draw which of its threads uses which address")
            ->type_name("FILE.svg");
    command.add_option("--line", m_line, "For --threads: the access on this source line")
        ->type_name("N")
        ->needs(threads);
}

void KernelPictures::prepare() const {
    for (const std::string& path : {m_roofline, m_source, m_threads}) {
        if (path.empty()) {
            continue;
        }
        if (!path.ends_with(".svg")) {
            fail("{}: the name of a picture must end in .svg", printable(path));
        }
        prepareToWrite(path, FileKind::Svg);
    }
}

void KernelPictures::write(const session::Session& session, std::span<const profile::KernelProfile> kernels) const {
    const draw::Theme& theme = draw::Theme::light();
    const auto save = [](const std::string& path, const draw::DrawList& picture) {
        writeOutput(path, FileKind::Svg, draw::toSvg(picture));
    };
    if (!m_roofline.empty()) {
        save(m_roofline, draw::drawRoofline(kernels, std::nullopt, {900, 560}, theme));
    }
    if (!m_source.empty()) {
        const profile::KernelProfile& kernel = firstWithAccesses(kernels);
        save(m_source, draw::drawAnnotatedSource(draw::annotateSource(session, kernel), kernel, std::nullopt,
                                                 kKernelPictureWidth, theme));
    }
    if (!m_threads.empty()) {
        save(m_threads,
             draw::drawThreadMap(accessToDraw(firstWithAccesses(kernels), m_line), kKernelPictureWidth, theme));
    }
}

} // namespace kdbg::cli
