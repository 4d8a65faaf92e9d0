#pragma once

#include "core/explain/explanation.h"
#include "core/session/session.h"

#include <QStringList>

// The texts of the history's rows.
namespace kdbg::views {

QString headingOf(const session::Session& session, const explain::Explanation& explanation);
/// Empty if either is unknown.
QString differenceText(const explain::Value& own, const explain::Value& good);
/// Leaves out the name of the usual file.
QString placeText(const explain::Step& step, std::string_view usualFile = {});
/// What it read, wrote and summed, a line each.
QStringList detailsOf(const explain::Step& step);

} // namespace kdbg::views
