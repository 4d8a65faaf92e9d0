#pragma once

#include "core/base/finding_kinds.h"
#include "core/check/check.h"

#include <fmt/format.h>

namespace kdbg::test {

/// A session with one launch of some TTIR, whose arguments are described and have no data.
inline session::Session describedLaunch(std::string ttir, const Dim3& grid, std::vector<session::Argument> arguments,
                                        std::string python = {}) {
    session::Session session;
    const KernelId kernel = session.add(session::Kernel{.name = "kernel"});
    session.add(session::Document{"kernel.ttir", ir::Stage::Ttir, kernel, makeBlob(std::move(ttir))});
    session.sources["kernel.py"] = makeBlob(std::move(python));
    for (std::uint32_t position = 0; position < arguments.size(); ++position) {
        arguments[position].position = position;
    }
    session.calls = std::make_shared<session::Calls>(session::Calls{{{kernel, grid, std::move(arguments)}}});
    return session;
}

inline session::Argument floatsAt(std::string name, std::uint64_t address, tensor::Shape shape, tensor::Shape strides) {
    return {.name = std::move(name),
            .type = tensor::ElementType::F32,
            .address = address,
            .hasShape = true,
            .shape = std::move(shape),
            .strides = std::move(strides)};
}

/// Program (x, y) copies a tile of 4 by 8 cells, of which it leaves out the rows and columns from the limits on. It
/// loads on line 1 of kernel.py, and stores on line 2 what it has loaded plus its own number.
struct TileCopy {
    static constexpr std::int64_t kRows = 4;
    static constexpr std::int64_t kColumns = 8;

    std::int64_t rowLimit = 0;
    std::int64_t columnLimit = 0;
    /// Of the source and of the target, in elements.
    std::array<std::int64_t, 2> rowStrides{};
    std::array<std::int64_t, 2> columnStrides{1, 1};

    std::string ttir() const {
        constexpr std::string_view kTile = "tensor<4x8xi32>";
        std::string text = "tt.func public @kernel(%source: !tt.ptr<f32>, %target: !tt.ptr<f32>) {\n";
        const auto constant = [&](std::string_view name, std::int64_t value) {
            text += fmt::format("%{} = arith.constant dense<{}> : {}\n", name, value, kTile);
        };
        for (const auto& [name, axis, size, limit] :
             {std::tuple("row", 0, kRows, rowLimit), std::tuple("column", 1, kColumns, columnLimit)}) {
            constant(fmt::format("{}_size", name), size);
            constant(fmt::format("{}_limit", name), limit);
            text += fmt::format(R"(%{0}_id = tt.get_program_id {1} : i32
%{0}_ids = tt.splat %{0}_id : i32 -> {2}
%{0}_first = arith.muli %{0}_ids, %{0}_size : {2}
%{0}_range = tt.make_range {{end = {3} : i32, start = 0 : i32}} : tensor<{3}xi32>
%{0}_line = tt.expand_dims %{0}_range {{axis = {4} : i32}} : tensor<{3}xi32> -> tensor<{5}xi32>
%{0}_lanes = tt.broadcast %{0}_line : tensor<{5}xi32> -> {2}
%{0} = arith.addi %{0}_first, %{0}_lanes : {2}
%{0}_mask = arith.cmpi slt, %{0}, %{0}_limit : {2}
)",
                                name, axis == 0 ? "x" : "y", kTile, size, 1 - axis, axis == 0 ? "4x1" : "1x8");
        }
        for (const auto& [name, side] : {std::pair("source", 0), std::pair("target", 1)}) {
            constant(fmt::format("{}_row_stride", name), rowStrides.at(side));
            constant(fmt::format("{}_column_stride", name), columnStrides.at(side));
            text += fmt::format(R"(%{0}_rows = arith.muli %row, %{0}_row_stride : {1}
%{0}_columns = arith.muli %column, %{0}_column_stride : {1}
%{0}_offsets = arith.addi %{0}_rows, %{0}_columns : {1}
%{0}_base = tt.splat %{0} : !tt.ptr<f32> -> tensor<4x8x!tt.ptr<f32>>
%{0}_at = tt.addptr %{0}_base, %{0}_offsets : tensor<4x8x!tt.ptr<f32>>, {1}
)",
                                name, kTile);
        }
        constant("thousand", 1000);
        return text + R"(%mask = arith.andi %row_mask, %column_mask : tensor<4x8xi1>
%zeros = arith.constant dense<0.0> : tensor<4x8xf32>
%loaded = tt.load %source_at, %mask, %zeros : tensor<4x8x!tt.ptr<f32>> loc("kernel.py":1:0)
%thousands = arith.muli %row_ids, %thousand : tensor<4x8xi32>
%tag = arith.addi %thousands, %column_ids : tensor<4x8xi32>
%number = arith.sitofp %tag : tensor<4x8xi32> to tensor<4x8xf32>
%sum = arith.addf %loaded, %number : tensor<4x8xf32>
tt.store %target_at, %sum, %mask : tensor<4x8x!tt.ptr<f32>> loc("kernel.py":2:0)
tt.return
}
)";
    }
};

/// Null if there is none that is an error or a warning.
inline const Finding* faultIn(const check::Report& report, FindingKind kind, std::uint32_t line) {
    const auto found = std::ranges::find_if(report.findings, [&](const Finding& it) {
        return it.kind == kind && it.severity != Severity::Advice && it.source == SourcePlace{"kernel.py", line};
    });
    return found == report.findings.end() ? nullptr : &*found;
}

} // namespace kdbg::test
