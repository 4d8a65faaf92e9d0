#include "views/common/selection.h"

#include "core/tensor/properties.h"

#include <ranges>
#include <tuple>
#include <utility>

namespace kdbg::views {
namespace {

constexpr std::size_t kLongestHistory = 200;

/// What a kernel computed comes before what it was given.
int interestOf(const session::Session& session, std::size_t id) {
    const tensor::Tensor& tensor = session.tensors[id];
    switch (tensor.origin.source) {
    case tensor::Source::Print:
    case tensor::Source::Watch: return 3;
    case tensor::Source::After: {
        const auto earlier = std::span(session.tensors).first(id) | std::views::reverse;
        const auto before = std::ranges::find_if(earlier, [&](const tensor::Tensor& other) {
            return other.origin.launch == tensor.origin.launch && other.name == tensor.name;
        });
        return before != earlier.end() && before->data == tensor.data ? 1 : 2;
    }
    default: return hasFlag(tensor, tensor::kMask) ? 3 : 0;
    }
}

/// The tensor of the selected launch, or else kernel, that fits the rest of the selection best.
std::optional<TensorId> bestTensor(const session::Session& session, const Selection& selection, bool mustMatchOp) {
    std::optional<TensorId> best;
    std::tuple<bool, bool, bool, bool, int> bestFit;
    for (std::uint32_t id = 0; id < session.tensors.size(); ++id) {
        const tensor::Origin& origin = session.tensors[id].origin;
        const bool sameRun =
            selection.launch && origin.launch ? origin.launch == selection.launch : origin.kernel == selection.kernel;
        if (!sameRun || (mustMatchOp && origin.op != selection.op)) {
            continue;
        }
        const bool sameName = selection.tensor && session[*selection.tensor].name == session.tensors[id].name;
        const std::tuple fit(sameName, selection.iteration && origin.iteration == selection.iteration,
                             selection.program && origin.program == selection.program, TensorId{id} == selection.tensor,
                             interestOf(session, id));
        if (!best || fit > bestFit) {
            best = TensorId{id};
            bestFit = fit;
        }
    }
    return best;
}

void setTensor(const session::Session& session, Selection& selection, std::optional<TensorId> tensor) {
    if (!tensor || !selection.tensor || session[*tensor].shape != session[*selection.tensor].shape) {
        selection.element.reset();
    }
    selection.tensor = tensor;
    selection.program = tensor ? session[*tensor].origin.program : std::nullopt;
}

Selection movedTo(Selection selection, std::optional<KernelId> kernel) {
    return selection.kernel == kernel ? std::move(selection) : Selection{kernel};
}

} // namespace

void SelectionModel::setSession(session::SessionPtr session) {
    m_current = {};
    m_history.assign(1, m_current);
    m_position = 0;
    m_extendedFrom.reset();
    m_session = std::move(session);
    emit sessionChanged();
}

void SelectionModel::extendSession(session::SessionPtr session) {
    m_extendedFrom = std::exchange(m_session, std::move(session));
    emit sessionChanged();
}

bool SelectionModel::keptDocuments() const {
    return m_extendedFrom && m_extendedFrom->documents.size() == m_session->documents.size();
}

void SelectionModel::select(Selection selection) {
    if (selection == m_current) {
        return;
    }
    m_history.resize(m_position + 1);
    if (m_history.size() == kLongestHistory) {
        m_history.erase(m_history.begin());
    }
    m_history.push_back(selection);
    m_position = m_history.size() - 1;
    show(std::move(selection));
}

void SelectionModel::selectKernel(KernelId kernel) {
    if (m_current.kernel != kernel) {
        Selection selection{kernel};
        setTensor(*m_session, selection, bestTensor(*m_session, selection, false));
        select(std::move(selection));
    }
}

void SelectionModel::selectLaunch(LaunchId launch) {
    Selection selection = movedTo(m_current, m_session->launches.setupOf(launch).kernel);
    selection.launch = launch;
    setTensor(*m_session, selection, selection.kernel ? bestTensor(*m_session, selection, false) : std::nullopt);
    select(std::move(selection));
}

void SelectionModel::selectOp(const OpRef& op, std::optional<std::int64_t> iteration) {
    // Variants can share a document, so the selected one goes first.
    const auto hasOp = [&](DocumentId id) { return (*m_session)[id].content->hash() == op.document; };
    Selection selection = m_current;
    if (!selection.kernel || std::ranges::none_of(m_session->documentsOf(*selection.kernel), hasOp)) {
        const std::optional<DocumentId> document = m_session->documentWith(op.document);
        selection = movedTo(m_current, document ? (*m_session)[*document].kernel : m_current.kernel);
    }
    selection.op = op;
    if (iteration) {
        selection.iteration = iteration;
    }
    if (const std::optional<TensorId> printed = bestTensor(*m_session, selection, true)) {
        setTensor(*m_session, selection, printed);
    } else if (iteration && selection.tensor && (*m_session)[*selection.tensor].origin.iteration) {
        setTensor(*m_session, selection, bestTensor(*m_session, selection, false));
    }
    if (!iteration && !(selection.tensor && (*m_session)[*selection.tensor].origin.op == op)) {
        selection.iteration.reset();
    } else if (!iteration) {
        selection.iteration = (*m_session)[*selection.tensor].origin.iteration;
    }
    select(std::move(selection));
}

void SelectionModel::selectTensor(TensorId tensor, std::optional<tensor::Shape> element) {
    const tensor::Origin& origin = (*m_session)[tensor].origin;
    select({origin.kernel ? origin.kernel : m_current.kernel, origin.launch, origin.op, origin.iteration,
            origin.program, tensor, std::move(element)});
}

void SelectionModel::goBack() {
    if (canGoBack()) {
        show(m_history[--m_position]);
    }
}

void SelectionModel::goForward() {
    if (canGoForward()) {
        show(m_history[++m_position]);
    }
}

void SelectionModel::show(Selection selection) {
    const Selection previous = std::exchange(m_current, std::move(selection));
    emit selectionChanged(previous);
}

} // namespace kdbg::views
