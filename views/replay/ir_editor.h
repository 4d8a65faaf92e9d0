#pragma once

#include "views/common/code_edit.h"
#include "views/replay/checked_text.h"

namespace kdbg::views {

/// Editable IR, with the checker's remarks marked on their lines.
class IrEditor : public CodeEdit {
    Q_OBJECT

public:
    explicit IrEditor(QWidget* parent = nullptr);

    void setRemarks(const std::vector<LineRemark>& remarks);

private:
    void moveLine(bool up);
};

} // namespace kdbg::views
