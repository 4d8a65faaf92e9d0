#include "core/instrument/editor.h"

#include "core/ir/mlir/lexer.h"

#include <algorithm>

namespace kdbg::instrument {

void Editor::replace(ir::Range range, std::string text) {
    const auto later = std::ranges::upper_bound(m_changes, range, {}, &Change::range);
    m_changes.insert(later, {range, std::move(text)});
}

void Editor::extendList(std::uint32_t offset, std::string_view items) {
    const ir::Lexer lexer(m_module.text());
    const ir::Lexeme first = lexer.at(offset);
    if (first.is('(')) {
        insert(lexer.skipBrackets(first.begin).end - 1,
               fmt::format("{}{}", lexer.after(first).is(')') ? "" : ", ", items));
    } else {
        insert(first.begin, "(");
        insert(lexer.skipType(first), fmt::format(", {})", items));
    }
}

std::string Editor::freshName() {
    return fmt::format("%kdbg.{}", m_names++);
}

std::string Editor::edited(ir::Range range) const {
    std::string text;
    std::uint32_t done = range.begin;
    for (const Change& change : m_changes) {
        if (change.range.begin >= done && change.range.end <= range.end) {
            text += m_module.text({done, change.range.begin});
            text += change.text;
            done = change.range.end;
        }
    }
    return text += m_module.text({done, range.end});
}

std::string Code::constant(std::int64_t number, std::string_view type) {
    return value("arith.constant {} : {}", number, type);
}

std::string Code::binary(std::string_view op, std::string_view left, std::string_view right, std::string_view type) {
    return value("arith.{} {}, {} : {}", op, left, right, type);
}

std::string Code::asI64(const std::string& name, std::string_view type) {
    if (type.starts_with("!tt.ptr")) {
        return value("tt.ptr_to_int {} : {} -> i64", name, type);
    }
    return type == "i64" ? name : value("arith.extsi {} : {} to i64", name, type);
}

std::string Code::readRegister(std::string_view name) {
    return value(R"(tt.elementwise_inline_asm "mov.u32 $0, %{};" {{constraints = "=r", )"
                 "packed_element = 1 : i32, pure = false}} -> i32",
                 name);
}

std::string Code::awaitDots(std::string_view accumulator, std::string_view type) {
    return value("ttng.warp_group_dot_wait {} {{pendings = 0 : i32}} : {}", accumulator, type);
}

} // namespace kdbg::instrument
