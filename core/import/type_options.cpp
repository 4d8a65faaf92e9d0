#include "core/import/type_options.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/tensor_formats.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <algorithm>

namespace kdbg::importer {

using tensor::Tensor;

tensor::Reinterpretation reinterpretationOf(const Options& options) {
    tensor::Reinterpretation how;
    if (options.as) {
        try {
            how = tensor::parseReinterpretation(*options.as);
        } catch (const Error& error) {
            fail("--as: {}", error.what());
        }
    }
    if (options.packed) {
        how.packed = true;
    }
    return how;
}

void applyTypeOptions(std::span<Tensor* const> tensors, const Options& options) {
    const tensor::Reinterpretation how = reinterpretationOf(options);
    if (!options.as) {
        return;
    }
    const auto isPrint = [](const Tensor* one) { return one->origin.source == tensor::Source::Print; };
    const bool printsTookIt = std::ranges::any_of(tensors, [&](const Tensor* one) {
        return isPrint(one) && how.covers(one->name) && one->shape == how.shape.value_or(one->shape) &&
               (!how.type || (one->type == how.type && !hasFlag(*one, tensor::kTypeGuessed)));
    });
    std::vector<Tensor*> others;
    std::ranges::copy_if(tensors, std::back_inserter(others), [&](const Tensor* one) {
        return !isPrint(one) && (!printsTookIt || (how.covers(one->name) && hasFlag(*one, tensor::kTypeGuessed)));
    });
    if (!printsTookIt && others.empty() && !tensors.empty()) {
        const Tensor& first = *tensors.front();
        fail("{}: --as {} fits none of the prints; the first, '{}', reads as {}", propertyOf(first, tensor::kFile),
             printable(*options.as), printable(first.name), typeText(first));
    }
    tensor::reinterpretLikeliest(others, how);
}

void importRawFiles(const Import& import) {
    for (InputFile& file : import.files) {
        if (!import.options.as || !file.named || file.claimed) {
            continue;
        }
        Tensor raw = rawTensor(std::filesystem::path(file.name).stem(), file.bytes);
        raw.properties.emplace(tensor::kFile, file.path.string());
        import.session.add(std::move(raw));
        file.claimed = true;
    }
}

} // namespace kdbg::importer
