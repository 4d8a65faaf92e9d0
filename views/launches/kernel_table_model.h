#pragma once

#include "core/analysis/launches/autotuning.h"
#include "core/draw/theme.h"

#include <QAbstractTableModel>

namespace kdbg::views {

struct KernelRow {
    analysis::LaunchGroup group;
    /// With what tells it from other variants.
    QString title;
    /// In the light theme and in the dark.
    std::array<draw::Color, 2> colors;
};

/// A row for each group of launches in `range`, and without a range, also for each kernel that never ran, not even
/// as a trial.
std::vector<KernelRow> kernelRows(const session::Session& session, std::optional<timeline::TimeRange> range,
                                  const analysis::Autotuning& tuning);

class KernelTableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Name, Count, Total, Median, Spread, Registers, Shared, ColumnCount };
    /// The number behind a cell's text.
    static constexpr int kSortRole = Qt::UserRole;

    using QAbstractTableModel::QAbstractTableModel;

    void setRows(std::vector<KernelRow> rows);
    const std::vector<KernelRow>& rows() const { return m_rows; }

    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& parent) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<KernelRow> m_rows;
};

} // namespace kdbg::views
