#include "views/debugger/history_words.h"

#include "core/ir/origins.h"
#include "core/tensor/shape.h"
#include "views/common/style.h"

#include <QObject>
#include <fmt/format.h>

namespace kdbg::views {
namespace {

std::string operandsText(std::span<const explain::Operand> operands) {
    std::string text;
    for (const explain::Operand& operand : operands) {
        text += (text.empty() ? "" : ", ") + textOf(operand);
    }
    return text;
}

} // namespace

QString differenceText(const explain::Value& own, const explain::Value& good) {
    if (!own.isKnown() || !good.isKnown()) {
        return {};
    }
    if (!differ(own, good)) {
        return QObject::tr("none");
    }
    const bool areIntegers = !tensor::isFloat(own.type) && !tensor::isFloat(good.type);
    return toQString(areIntegers ? fmt::format("{:+}", __int128_t{own.integer} - good.integer)
                                 : fmt::format("{:+.3g}", own.real - good.real));
}

QStringList detailsOf(const explain::Step& step) {
    QStringList lines;
    const auto addElement = [&](const QString& verb, const explain::Element& element) {
        lines << QObject::tr("%1 %2 = %3").arg(verb, toQString(textOf(element)), toQString(textOf(element.value)));
        if (!element.chosenBy.empty()) {
            lines << QObject::tr("Its place follows from %1").arg(toQString(operandsText(element.chosenBy)));
        }
    };
    for (const std::string& note : step.notes) {
        lines << toQString(note);
    }
    for (const explain::Element& read : step.reads) {
        addElement(QObject::tr("Reads"), read);
    }
    if (step.written) {
        addElement(QObject::tr("Writes"), *step.written);
    }
    if (step.good && step.good->element && step.good->differs) {
        addElement(QObject::tr("The good session uses"), *step.good->element);
    }
    if (step.good && !step.good->code.empty() && step.good->code != step.code) {
        lines << QObject::tr("The good session has: %1").arg(toQString(step.good->code));
    }
    if (!step.operands.empty()) {
        lines << QObject::tr("From %1").arg(toQString(operandsText(step.operands)));
    }
    for (const explain::Summary& summary : step.summaries) {
        lines << toQString(textOf(summary));
    }
    return lines;
}

QString placeText(const explain::Step& step, std::string_view usualFile) {
    QString line = toQString(step.opName);
    if (const std::optional<SourcePlace>& source = step.source) {
        line = source->file == usualFile ? QString::number(source->line)
                                         : toQString(fmt::format("{}:{}", ir::baseName(source->file), source->line));
    }
    return step.iteration ? QObject::tr("%1, iteration %2").arg(line, QString::number(*step.iteration)) : line;
}

QString headingOf(const session::Session& session, const explain::Explanation& explanation) {
    QString heading = QObject::tr("History of %1%2 = %3")
                          .arg(toQString(session[explanation.tensor].name),
                               toQString(tensor::indexText(explanation.cell)), toQString(textOf(explanation.recorded)));
    if (explanation.expected) {
        heading += QObject::tr(", expected %1").arg(toQString(textOf(*explanation.expected)));
    }
    if (explanation.good) {
        heading += QObject::tr(", good %1").arg(toQString(textOf(*explanation.good)));
    }
    return explanation.whyChosen.empty() ? heading : heading + " (" + toQString(explanation.whyChosen) + ")";
}

} // namespace kdbg::views
