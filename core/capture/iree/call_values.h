#pragma once

#include "core/capture/iree/run_flags.h"
#include "core/import/iree/iree.h"

#include <map>

namespace kdbg::capture {

/// Keeps the values that a run's `--input`, `--expected_output` and `--output` flags give or name, a file for each in
/// the tool's folder. One that cannot be kept gives a warning.
class CallValues {
public:
    CallValues(IreeTool& tool, const RunFlags& flags, std::string_view module);

    /// Before the run, which may overwrite an input's file.
    void keepInputs();
    void keepResults();

private:
    /// A file that holds values one after another.
    struct ValueFile {
        Bytes rest;
        /// A value of unknown size has hidden where the next begins.
        bool isLost = false;
    };

    /// A result's file as it was before the run. `+file` appends to it.
    struct EarlierFile {
        std::uintmax_t size = 0;
        std::filesystem::file_time_type written;
    };

    void keepGiven(std::string_view flag, std::string_view stem, const std::vector<std::string>& types);
    void keepGivenValue(const std::string& name, std::string_view value, const std::string& declared);
    void keepResult(std::size_t number, const std::vector<std::string>& outputs);
    /// `type` is as in `2x?xf32`, and empty if unknown. Only the last value of a file may leave its size open.
    void keepRaw(const std::string& name, ValueFile& file, std::string type, bool isLast);
    void keepArray(const std::string& name, ValueFile& file);
    /// From its start if `rewind`, and otherwise from where the last value ended.
    ValueFile& open(const std::string& path, bool rewind);
    void store(const std::string& file, std::string_view content);

    IreeTool& m_tool;
    const RunFlags& m_flags;
    importer::IreeSignature m_signature;
    /// By their paths as the flags spell them, which is how IREE tells them apart.
    std::map<std::string, ValueFile> m_files;
    std::map<std::string, EarlierFile> m_earlierFiles;
};

} // namespace kdbg::capture
