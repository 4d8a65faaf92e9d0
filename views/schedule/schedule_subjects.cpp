#include "views/schedule/schedule_subjects.h"

#include "core/analysis/launches/launch_names.h"

#include <filesystem>

namespace kdbg::views {

std::vector<ScheduleSubject> scheduleSubjects(const session::Session& session) {
    const std::vector<std::string> labels = analysis::variantLabels(session);
    std::vector<ScheduleSubject> subjects;
    std::map<std::string, int> uses;
    for (const DocumentId id : analysis::scheduleDocuments(session)) {
        const session::Document& document = session[id];
        std::string name = std::filesystem::path(document.name).stem().string();
        if (document.kernel && session[*document.kernel].binary &&
            id == session.documentOf(*document.kernel, document.stage)) {
            const std::string& label = labels[indexOf(*document.kernel)];
            name = session[*document.kernel].name + (label.empty() ? "" : " (" + label + ")");
        }
        ++uses[name];
        subjects.push_back({id, std::move(name)});
    }
    for (ScheduleSubject& subject : subjects) {
        const std::filesystem::path folder =
            std::filesystem::path(session[subject.document].name).parent_path().filename();
        if (uses[subject.name] > 1 && !folder.empty()) {
            subject.name = folder.string() + '/' + subject.name;
        }
    }
    return subjects;
}

SchedulesPtr analyseSubject(const session::Session& session, const ScheduleSubject& subject) {
    analysis::DocumentSchedules schedules = analysis::analyseSchedules(session, subject.document);
    schedules.label = subject.name;
    std::erase_if(schedules.loops, [](const schedule::Loop& loop) { return loop.sameAs.has_value(); });
    if (schedules.module) {
        // The selection is matched against it on the UI thread.
        schedules.module->hash();
    }
    return std::make_shared<const analysis::DocumentSchedules>(std::move(schedules));
}

} // namespace kdbg::views
