#pragma once

#include "core/analysis/launches/autotuning.h"

#include <QAbstractTableModel>

namespace kdbg::views {

struct TrialRow {
    QString round;
    analysis::Configuration configuration;
};

std::vector<TrialRow> trialRows(const session::Session& session, const analysis::Autotuning& tuning);

/// A row for each configuration in each round of tuning, the fastest of a round first.
class AutotuneTableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Round, Configuration, Trials, Median, Spread, Ratio, ColumnCount };

    using QAbstractTableModel::QAbstractTableModel;

    void setRows(std::vector<TrialRow> rows);
    const std::vector<TrialRow>& rows() const { return m_rows; }

    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& parent) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<TrialRow> m_rows;
};

} // namespace kdbg::views
