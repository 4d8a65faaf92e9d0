#include "core/capture/iree/call_values.h"

#include "core/base/files.h"
#include "core/import/tensor_formats.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/shape.h"

#include <algorithm>

namespace kdbg::capture {
namespace {

namespace fs = std::filesystem;

/// `@` reads or writes a file from its start, `+` goes on in it, and `*` reads all the arrays that it has left.
bool namesFile(std::string_view value) {
    return value.starts_with('@') || value.starts_with('+') || value.starts_with('*');
}

std::string typeAt(const std::vector<std::string>& types, std::size_t number) {
    return number < types.size() ? types[number] : std::string();
}

/// As IREE stores it: a byte for each `i1`, and other narrow types packed.
std::uint64_t rawSizeOf(const std::string& type) {
    const tensor::Reinterpretation described = tensor::parseReinterpretation(type);
    if (!described.type) {
        fail("'{}' has no element type", type);
    }
    const bool isPacked = described.type != tensor::ElementType::I1 && bitsOf(*described.type) < 8;
    return tensor::storedBytes(*described.type, isPacked, tensor::cellCount(described.shape.value_or(tensor::Shape())));
}

/// The size of the data gives one dynamic size. With more, it gives only the number of elements.
std::string withSizesFitted(std::string type, std::uint64_t bytes) {
    if (std::ranges::count(type, '?') > 1) {
        type = "?x" + type.substr(type.rfind('x') + 1);
    }
    const std::size_t open = type.find('?');
    // Eight rows fill whole bytes, whatever the type.
    const std::uint64_t eightRows = rawSizeOf(std::string(type).replace(open, 1, "8"));
    return type.replace(open, 1, std::to_string(eightRows == 0 ? 0 : bytes * 8 / eightRows));
}

} // namespace

CallValues::CallValues(IreeTool& tool, const RunFlags& flags, std::string_view module) : m_tool(tool), m_flags(flags) {
    const std::vector<std::string> functions = flags.values("function");
    m_signature = importer::signatureIn(module, functions.empty() ? "" : functions.back());
}

void CallValues::keepInputs() {
    if (!m_flags.unreadFiles().empty()) {
        m_tool.note("warning", fmt::format("The flag file {} is not a regular file that kdbg can read, so the call's "
                                           "arguments and saved results are not recorded.",
                                           m_flags.unreadFiles().front()));
        return;
    }
    keepGiven("input", "arg", m_signature.arguments);
    keepGiven("expected_output", "expected", m_signature.results);
    for (const std::string& output : m_flags.values("output")) {
        if (std::error_code absent; namesFile(output) && fs::is_regular_file(output.substr(1), absent)) {
            m_earlierFiles[output.substr(1)] = {fs::file_size(output.substr(1)), fs::last_write_time(output.substr(1))};
        }
    }
}

void CallValues::keepGiven(std::string_view flag, std::string_view stem, const std::vector<std::string>& types) {
    std::size_t number = 0;
    const auto nextName = [&] { return fmt::format("{}{}", stem, number++); };
    for (const std::string& value : m_flags.values(flag)) {
        if (value.starts_with('*')) {
            const bool areKept = m_tool.attempt(fmt::format("keep --{}={}, or those after it", flag, value), [&] {
                for (ValueFile& file = open(value.substr(1), false); !file.rest.empty();) {
                    keepArray(nextName(), file);
                }
            });
            // How many values it stood for is unknown, and so are the numbers of the rest.
            if (!areKept) {
                break;
            }
            continue;
        }
        const std::string declared = typeAt(types, number);
        const std::string name = nextName();
        m_tool.attempt("keep " + name, [&] { keepGivenValue(name, value, declared); });
    }
    m_files.clear();
}

void CallValues::keepGivenValue(const std::string& name, std::string_view value, const std::string& declared) {
    if (namesFile(value)) {
        keepArray(name, open(std::string(value.substr(1)), value.starts_with('@')));
        return;
    }
    const bool isStorage = value.starts_with('&');
    value.remove_prefix(isStorage ? 1 : 0);
    const std::size_t equals = value.find('=');
    if (equals != std::string_view::npos) {
        if (const std::string_view contents = value.substr(equals + 1); namesFile(contents)) {
            ValueFile& file = open(std::string(contents.substr(1)), contents.starts_with('@'));
            keepRaw(name, file, std::string(value.substr(0, equals)), false);
        } else {
            store(name + ".txt", value);
        }
    } else if (value.starts_with('(') || isStorage) {
        // `(null)`, `(ignored)` and room for a result hold no value.
    } else if (value.find('x') != std::string_view::npos && !value.starts_with("0x")) {
        store(name + ".txt", std::string(value) + '=');
    } else if (declared.empty()) {
        fail("the module does not declare the type of the scalar {}", value);
    } else {
        store(name + ".txt", fmt::format("{}={}", declared == "index" ? "i64" : declared, value));
    }
}

void CallValues::keepResults() {
    const std::vector<std::string> outputs = m_flags.values("output");
    for (std::size_t number = 0; number < outputs.size() && m_flags.unreadFiles().empty(); ++number) {
        if (namesFile(outputs[number])) {
            m_tool.attempt(fmt::format("keep result{}", number), [&] { keepResult(number, outputs); });
        }
    }
}

void CallValues::keepResult(std::size_t number, const std::vector<std::string>& outputs) {
    const std::string path = outputs[number].substr(1);
    const auto earlier = m_earlierFiles.find(path);
    // A run that fails, or that has --expected_output, writes none. What is there then is some other run's.
    if (!fs::exists(path) ||
        (earlier != m_earlierFiles.end() && earlier->second.written == fs::last_write_time(path))) {
        return;
    }
    const auto later = std::span(outputs).subspan(number + 1);
    if (std::ranges::count(later, '@' + path) > 0) {
        fail("a later --output overwrote {}", path);
    }
    const bool followsOldContent = outputs[number].starts_with('+') && !m_files.contains(path);
    ValueFile& file = open(path, outputs[number].starts_with('@'));
    if (followsOldContent && earlier != m_earlierFiles.end()) {
        file.rest = file.rest.slice(std::min<std::uintmax_t>(earlier->second.size, file.rest.size()));
    }
    const std::string name = fmt::format("result{}", number);
    if (path.ends_with(".npy")) {
        keepArray(name, file);
    } else {
        keepRaw(name, file, typeAt(m_signature.results, number), std::ranges::count(later, '+' + path) == 0);
    }
}

CallValues::ValueFile& CallValues::open(const std::string& path, bool rewind) {
    if (rewind || !m_files.contains(path)) {
        if (std::error_code absent; !fs::is_regular_file(path, absent)) {
            fail("{} is not a regular file", path);
        }
        m_files[path] = {readFile(path)};
    }
    ValueFile& file = m_files[path];
    if (file.isLost) {
        fail("in {} it follows a value of unknown size", path);
    }
    return file;
}

void CallValues::keepArray(const std::string& name, ValueFile& file) {
    file.isLost = true;
    const Bytes array = importer::takeNpy(file.rest);
    file.isLost = false;
    store(name + ".npy", array.view());
}

void CallValues::keepRaw(const std::string& name, ValueFile& file, std::string type, bool isLast) {
    file.isLost = true;
    const bool isDynamic = type.find('?') != std::string::npos;
    if ((type.empty() || isDynamic) && !isLast) {
        fail("its size is unknown, and other results follow it in its file");
    }
    type = isDynamic ? withSizesFitted(type, file.rest.size()) : type;
    // A result that does not fill its file is not of the type that it seemed to have, so its bytes are kept as such.
    if (isLast && (type.empty() || rawSizeOf(type) != file.rest.size())) {
        store(name + importer::kIreeRawEnding, file.rest.view());
        return;
    }
    const std::uint64_t size = rawSizeOf(type);
    if (size > file.rest.size()) {
        fail("{} needs {} bytes, but its file has {} left", type, size, file.rest.size());
    }
    const Bytes data = file.rest.slice(0, size);
    file = {file.rest.slice(size)};
    store(fmt::format("{}.{}{}", name, type, importer::kIreeRawEnding), data.view());
}

void CallValues::store(const std::string& file, std::string_view content) {
    if (file.ends_with(".txt") || m_tool.control().spend(content.size())) {
        writeFile(m_tool.folder() / file, content);
    } else {
        m_tool.note("warning",
                    fmt::format("IREE's {} was over --budget and is left out.", file.substr(0, file.find('.'))));
    }
}

} // namespace kdbg::capture
