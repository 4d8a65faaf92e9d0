#include "views/launches/autotune_table_model.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "views/common/style.h"

namespace kdbg::views {
namespace {

QString trialText(const TrialRow& row, int column) {
    const analysis::Configuration& each = row.configuration;
    switch (column) {
    case AutotuneTableModel::Round: return row.round;
    case AutotuneTableModel::Configuration: return (each.chosen ? "✓ " : "") + toQString(each.label);
    case AutotuneTableModel::Trials: return toQString(formatCount(each.trials));
    case AutotuneTableModel::Median: return each.times ? toQString(formatDuration(each.times->median)) : "–";
    case AutotuneTableModel::Spread: return each.times ? toQString(formatDuration(each.times->spread)) : "–";
    default: return each.ratio ? QString::number(*each.ratio, 'f', 2) + "×" : "–";
    }
}

Qt::Alignment trialAlignment(int column) {
    return Qt::AlignVCenter | (column <= AutotuneTableModel::Configuration ? Qt::AlignLeft : Qt::AlignRight);
}

} // namespace

std::vector<TrialRow> trialRows(const session::Session& session, const analysis::Autotuning& tuning) {
    std::vector<TrialRow> rows;
    for (const analysis::TuningRound& round : tuning.rounds) {
        for (const analysis::Configuration& configuration : round.configurations) {
            rows.push_back({toQString(shortened(analysis::titleOf(session, round), 400)), configuration});
        }
    }
    return rows;
}

void AutotuneTableModel::setRows(std::vector<TrialRow> rows) {
    beginResetModel();
    m_rows = std::move(rows);
    endResetModel();
}

int AutotuneTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int AutotuneTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant AutotuneTableModel::data(const QModelIndex& index, int role) const {
    const auto position = static_cast<std::size_t>(index.row());
    const TrialRow& row = m_rows[position];
    switch (role) {
    case Qt::DisplayRole: return trialText(row, index.column());
    case Qt::TextAlignmentRole: return trialAlignment(index.column()).toInt();
    case Qt::ToolTipRole:
        return plainToolTip(row.round + "\n" + toQString(row.configuration.label) +
                            (row.configuration.chosen ? "\n" + tr("The tuner chose this one") : ""));
    case Qt::ForegroundRole:
        if (index.column() == Round && position > 0 && m_rows[position - 1].round == row.round) {
            return toQColor(mix(currentTheme().mutedText, currentTheme().background, 0.4));
        }
        return index.column() != Round && row.configuration.chosen ? toQColor(currentTheme().good) : QVariant();
    default: return {};
    }
}

QVariant AutotuneTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Vertical) {
        return {};
    }
    if (role == Qt::DisplayRole) {
        return QStringList{tr("Kernel"), tr("Configuration"), tr("Trials"), tr("Median"), tr("Spread"), tr("Ratio")}
            .value(section);
    }
    if (role == Qt::ToolTipRole && section == Ratio) {
        return tr("The median, over that of the round's fastest");
    }
    return role == Qt::TextAlignmentRole ? trialAlignment(section).toInt() : QVariant();
}

} // namespace kdbg::views
