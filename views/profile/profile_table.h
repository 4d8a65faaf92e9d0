#pragma once

#include "views/profile/profile_rows.h"

#include <QTreeWidget>

namespace kdbg::views {

class ProfileTable : public QTreeWidget {
    Q_OBJECT

public:
    /// The name is also that of the file that it exports.
    ProfileTable(const QString& name, const QString& accessibleName);

    void setRows(ProfileRows rows);
    /// As a click on it would.
    void chooseRow(std::size_t row);

signals:
    void rowChosen(std::size_t row);
    void launchChosen(kdbg::LaunchId launch);

private:
    ProfileRows m_rows;
};

} // namespace kdbg::views
