#include "core/schedule/arguments.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/ir/types.h"
#include "core/triton/attributes.h"
#include "core/triton/flow.h"

#include <algorithm>

namespace kdbg::schedule {
namespace {

/// Its name in Python, where a location has that, and then in the IR.
std::vector<std::string> parameterNames(const ir::Module& module, ir::ValueId parameter) {
    std::vector<std::string> names = module.locationNames(module.location(parameter));
    names.resize(std::min<std::size_t>(names.size(), 1));
    names.push_back(module.name(parameter).substr(1));
    return names;
}

bool isGivenBy(const ir::Module& module, ir::ValueId parameter, const Argument& argument) {
    return argument.name == module.name(parameter) || argument.name == std::to_string(module[parameter].index) ||
           std::ranges::count(parameterNames(module, parameter), argument.name) != 0;
}

void checkArgumentValue(const ir::Module& module, ir::ValueId parameter, const Argument& argument,
                        std::vector<std::string>& warnings) {
    const std::string subject = printable(fmt::format("--arg {}={}: {} of {}", argument.name, argument.value,
                                                      module.name(parameter), module.symbol(module[parameter].op)));
    const ir::Type type = ir::typeOf(module, parameter).value_or(ir::Type{});
    if (type.kind != ir::Type::Kind::Scalar || !(type.element.starts_with('i') || type.element.starts_with("ui"))) {
        fail("{} has the type {}, and only integers affect a schedule", subject, printable(type.text));
    }
    // The IR does not say whether an integer is signed.
    const int bits = ir::bitWidth(type.element).value_or(64);
    if (bits < 63 && (argument.value >= std::int64_t{1} << bits || argument.value < -(std::int64_t{1} << bits) / 2)) {
        fail("{} has the type {}, which cannot hold this value", subject, type.element);
    }
    if (const std::int64_t unit = triton::divisibilityOf(module, parameter); argument.value % unit != 0) {
        std::string warning = fmt::format("{} was compiled for multiples of {}, so Triton would compile another "
                                          "variant for this value",
                                          subject, unit);
        if (std::ranges::count(warnings, warning) == 0) {
            warnings.push_back(std::move(warning));
        }
    }
}

} // namespace

Argument parseArgument(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
        fail("--arg {}: expected NAME=VALUE, such as K=4096", printable(text));
    }
    const std::string_view spelled = text.substr(equals + 1);
    std::optional<std::int64_t> value = parseNumber<std::int64_t>(spelled);
    if (spelled == "true" || spelled == "True" || spelled == "false" || spelled == "False") {
        value = spelled.ends_with("rue") ? 1 : 0;
    }
    if (!value) {
        fail("--arg {}: the value must be a whole number of at most 64 bits, true or false", printable(text));
    }
    return {std::string(text.substr(0, equals)), *value};
}

std::vector<std::string> checkArguments(std::span<const ir::Module* const> modules,
                                        std::span<const Argument> arguments) {
    std::vector<std::pair<const ir::Module*, ir::ValueId>> parameters;
    for (const ir::Module* module : arguments.empty() ? modules.first(0) : modules) {
        for (const ir::OpId op : module->allOps()) {
            for (const ir::ValueId parameter :
                 triton::isKernel(*module, op) ? module->arguments(module->body(op)) : std::span<const ir::ValueId>()) {
                parameters.emplace_back(module, parameter);
            }
        }
    }
    std::vector<std::string> warnings;
    std::vector<bool> given(parameters.size());
    for (const Argument& argument : arguments) {
        std::vector<std::string> known;
        bool found = false;
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            const auto [module, parameter] = parameters[i];
            known.push_back(parameterNames(*module, parameter).front());
            if (!isGivenBy(*module, parameter, argument)) {
                continue;
            }
            if (given[i]) {
                fail("--arg {}: {} is given twice", printable(argument.name), printable(module->name(parameter)));
            }
            checkArgumentValue(*module, parameter, argument, warnings);
            given[i] = found = true;
        }
        if (!found) {
            fail("--arg: {}", describeNoMatch("parameter", argument.name, std::move(known)));
        }
    }
    return warnings;
}

std::optional<std::int64_t> givenValue(const ir::Module& module, ir::ValueId parameter, const Options& options) {
    const auto found = std::ranges::find_if(
        options.arguments, [&](const Argument& argument) { return isGivenBy(module, parameter, argument); });
    return found != options.arguments.end() && triton::isKernel(module, module[parameter].op)
               ? std::optional(found->value)
               : std::nullopt;
}

} // namespace kdbg::schedule
