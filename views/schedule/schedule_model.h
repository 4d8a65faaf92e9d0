#pragma once

// Views include the schedule's headers through this one: Qt defines `slots` as a macro, and a buffer has slots.
#include <QObject>
#undef slots

#include "core/analysis/code/schedules.h"
#include "core/draw/schedule_drop.h"
#include "core/draw/schedule_measured.h"
#include "core/draw/schedule_variants.h"
#include "core/schedule/text.h"

namespace kdbg::views {

using SchedulesPtr = std::shared_ptr<const analysis::DocumentSchedules>;

} // namespace kdbg::views
