#pragma once

#include "core/ir/module.h"

#include <fmt/format.h>

#include <string>
#include <vector>

namespace kdbg::instrument {

/// Collects changes to a module's text, all by their offsets in the original.
class Editor {
public:
    explicit Editor(const ir::Module& module) : m_module(module) {}

    const ir::Module& module() const { return m_module; }
    /// Texts at one offset keep the order in which they were inserted.
    void insert(std::uint32_t offset, std::string text) { replace({offset, offset}, std::move(text)); }
    void replace(ir::Range range, std::string text);
    /// Adds items to the list in round brackets that comes next, or to the lone type that stands for such a list.
    void extendList(std::uint32_t offset, std::string_view items);
    /// An SSA name that is not yet in use.
    std::string freshName();

    /// Part of the text, with the changes inside it and at both its ends.
    std::string edited(ir::Range range) const;

private:
    struct Change {
        ir::Range range;
        std::string text;
    };

    const ir::Module& m_module;
    std::vector<Change> m_changes;
    int m_names = 0;
};

/// New ops, in order.
class Code {
public:
    explicit Code(Editor& editor) : m_editor(editor) {}

    const ir::Module& module() const { return m_editor.module(); }

    /// Adds an op that has no result.
    template <typename... Args>
    void line(fmt::format_string<Args...> format, Args&&... args) {
        m_text += fmt::format(format, std::forward<Args>(args)...) + '\n';
    }
    /// Adds an op, and returns the name of its result.
    template <typename... Args>
    std::string value(fmt::format_string<Args...> format, Args&&... args) {
        std::string name = m_editor.freshName();
        line("{} = {}", name, fmt::format(format, std::forward<Args>(args)...));
        return name;
    }
    std::string constant(std::int64_t number, std::string_view type);
    /// `arith.addi` and its like.
    std::string binary(std::string_view op, std::string_view left, std::string_view right, std::string_view type);
    /// Of an integer or a pointer.
    std::string asI64(const std::string& name, std::string_view type);
    /// One of PTX's special registers, such as `clock`, as an `i32` that is read just there.
    std::string readRegister(std::string_view name);
    /// Waits for every async dot, and returns the accumulator as it then is.
    std::string awaitDots(std::string_view accumulator, std::string_view type);

    const std::string& text() const { return m_text; }
    void insertAt(std::uint32_t offset) { m_editor.insert(offset, '\n' + std::exchange(m_text, {})); }

private:
    Editor& m_editor;
    std::string m_text;
};

} // namespace kdbg::instrument
