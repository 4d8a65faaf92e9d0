#include "app/cli/explain_output.h"
#include "app/cli/findings_output.h"
#include "app/cli/tensor_output.h"

namespace kdbg::cli {
namespace {

Json explainedValueJson(const std::optional<explain::Value>& value) {
    if (!value || !value->isKnown()) {
        return nullptr;
    }
    return isFloat(value->type) ? numberJson(value->real) : Json(value->integer);
}

template <typename Items, typename Convert>
Json listJson(const Items& items, const Convert& convert) {
    Json list = Json::array();
    std::ranges::transform(items, std::back_inserter(list), convert);
    return list;
}

Json operandJson(const explain::Operand& operand) {
    return {{"variable", operand.name},
            {"cell", operand.cell},
            {"value", explainedValueJson(operand.value)},
            {"points_into", textOrNull(operand.pointsInto)},
            {"source", sourceJson(operand.source)},
            {"good", explainedValueJson(operand.good)}};
}

Json elementJson(const explain::Element& element) {
    return {{"tensor", textOrNull(element.tensor)},       {"index", orNull(element.index)},
            {"offset", orNull(element.offset)},           {"masked", element.isMasked},
            {"value", explainedValueJson(element.value)}, {"chosen_by", listJson(element.chosenBy, operandJson)}};
}

Json termJson(const explain::Term& term) {
    return {{"position", term.position}, {"value", explainedValueJson(term.value)}};
}

Json summaryJson(const explain::Summary& summary) {
    constexpr auto kKinds =
        std::to_array<std::string_view>({"sum", "maximum", "minimum", "reduction", "scan", "dot", "loop", "atomic"});
    return {{"kind", kKinds.at(indexOf(summary.kind))},
            {"terms", summary.terms},
            {"dominant", listJson(summary.dominant, termJson)},
            {"followed", orNull(summary.followed)},
            {"masked", summary.masked},
            {"masked_is_lower_bound", summary.isMaskedLowerBound},
            {"masked_that_count", summary.maskedThatCount},
            {"masked_sum", numberJson(summary.maskedSum)},
            {"unusual", summary.unusual ? termJson(*summary.unusual) : Json()},
            {"text", textOf(summary)}};
}

class StepJson {
public:
    StepJson(const session::Session& session, const session::Session* good, const explain::Explanation& explanation)
        : m_session(session), m_explanation(explanation), m_order(session.launches),
          m_goodOrder(good ? std::optional(timeline::LaunchOrder(good->launches)) : std::nullopt) {}

    Json operator()(const explain::Step& step) const {
        constexpr auto kKinds = std::to_array<std::string_view>({"value", "load", "store", "opaque"});
        return {{"id", textOrNull(step.id)},
                {"kind", kKinds.at(indexOf(step.kind))},
                {"used_by", step.user ? Json(m_explanation.steps[*step.user].id) : Json()},
                {"launch", orNull(step.launch ? m_order.numberOf(*step.launch) : std::nullopt)},
                {"kernel", step.kernel ? Json(m_session[*step.kernel].name) : Json()},
                {"program", orNull(step.program)},
                {"iteration", orNull(step.iteration)},
                {"op", textOrNull(step.opName)},
                {"source", sourceJson(step.source)},
                {"code", textOrNull(step.code)},
                {"variable", textOrNull(step.variable)},
                {"cell", step.cell},
                {"value", explainedValueJson(step.value)},
                {"undefined", step.value.state == explain::Value::State::Undefined},
                {"points_into", textOrNull(step.pointsInto)},
                {"operands", listJson(step.operands, operandJson)},
                {"reads", listJson(step.reads, elementJson)},
                {"writes", step.written ? elementJson(*step.written) : Json()},
                {"summaries", listJson(step.summaries, summaryJson)},
                {"notes", step.notes},
                {"good", step.good ? counterpartJson(*step.good) : Json()},
                {"has_more", step.hasMore}};
    }

private:
    Json counterpartJson(const explain::Counterpart& good) const {
        return {{"launch", orNull(good.launch && m_goodOrder ? m_goodOrder->numberOf(*good.launch) : std::nullopt)},
                {"source", sourceJson(good.source)},
                {"code", textOrNull(good.code)},
                {"value", explainedValueJson(good.value)},
                {"element", good.element ? elementJson(*good.element) : Json()},
                {"differs", good.differs}};
    }

    const session::Session& m_session;
    const explain::Explanation& m_explanation;
    timeline::LaunchOrder m_order;
    std::optional<timeline::LaunchOrder> m_goodOrder;
};

} // namespace

Json differenceJson(const explain::Explanation& explanation) {
    const std::optional<explain::Difference>& difference = explanation.difference;
    if (!difference) {
        return nullptr;
    }
    const explain::Step& step = explanation.steps[difference->step];
    return {{"source", sourceJson(difference->source)},
            {"message", difference->message},
            {"variable", textOrNull(step.variable)},
            {"step", step.id}};
}

Json explanationJson(const session::Session& session, const session::Session* good,
                     const explain::Explanation* explanation) {
    const explain::Explanation none;
    const explain::Explanation& shown = explanation ? *explanation : none;
    const StepJson stepJson(session, good, shown);
    return {{"tensor", explanation
                           ? tensorJson(session, analysis::LaunchNumbers(session), session[shown.tensor], shown.tensor)
                           : Json()},
            {"cell", explanation ? Json(shown.cell) : Json()},
            {"value", explainedValueJson(shown.recorded)},
            {"expected", explainedValueJson(shown.expected)},
            {"good", explainedValueJson(shown.good)},
            {"chosen_as", textOrNull(shown.whyChosen)},
            {"steps", listJson(shown.steps, stepJson)},
            {"other_loads", listJson(shown.otherLoads, stepJson)},
            {"cause", shown.cause ? findingsJson(session, std::span(&*shown.cause, 1)).front() : Json()},
            {"difference", differenceJson(shown)},
            {"notes", shown.notes}};
}

} // namespace kdbg::cli
