#include "core/base/compression.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/tensor_formats.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>

namespace kdbg::importer {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive openArchive(const Bytes& data) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t* source = zip_source_buffer_create(data.data(), data.size(), 0, &error);
    Archive archive(source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr, zip_discard);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    if (!archive) {
        zip_source_free(source);
        fail("the zip archive is damaged or cut short ({})", cause);
    }
    return archive;
}

Bytes readMember(zip_t* archive, const zip_stat_t& member) {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, member.index, 0),
                                                                  zip_fclose);
    if (!file) {
        fail("{}", zip_strerror(archive));
    }
    // Asking for a byte more than there should be makes libzip reach the end and check the sum.
    std::string data(member.size + 1, '\0');
    const zip_int64_t count = zip_fread(file.get(), data.data(), data.size());
    if (std::cmp_not_equal(count, member.size) || zip_fread(file.get(), &data.back(), 1) != 0) {
        fail("it is damaged ({})", zip_file_strerror(file.get()));
    }
    data.pop_back();
    return Bytes(std::move(data));
}

} // namespace

bool isZip(std::string_view data) {
    return data.starts_with("PK\x03\x04") || data.starts_with("PK\x05\x06");
}

ArchiveTensors readNpz(const Bytes& data, const Progress& progress) {
    constexpr std::string_view kEnding = ".npy";
    const Archive archive = openArchive(data);
    std::vector<zip_stat_t> members;
    const std::uint64_t limit = mostHeldFrom(data.size()) + data.size();
    std::uint64_t room = limit;
    for (zip_uint64_t index = 0; std::cmp_less(index, zip_get_num_entries(archive.get(), 0)); ++index) {
        zip_stat_t member;
        if (zip_stat_index(archive.get(), index, 0, &member) != 0) {
            fail("the zip archive is damaged ({})", zip_strerror(archive.get()));
        }
        const std::string_view name = member.name;
        if (name.ends_with("data.pkl")) {
            fail("PyTorch's files hold a pickle, which kdbg never loads; save the tensors as safetensors or .npy");
        }
        if (name.ends_with(kEnding) && !name.starts_with("__MACOSX/")) {
            if (member.size > room) {
                failAsTooLargeUnpacked(limit);
            }
            room -= member.size;
            members.push_back(member);
        }
    }
    ArchiveTensors arrays;
    for (std::size_t done = 0; const zip_stat_t& member : members) {
        progress.report("Unpacking arrays", static_cast<double>(done++) / members.size());
        const std::string_view name = member.name;
        const std::string_view stem = name.substr(0, name.size() - kEnding.size());
        try {
            const Bytes content = readMember(archive.get(), member);
            if (!isNpy(content.view())) {
                fail("it is not an array");
            }
            std::ranges::move(readNpy(content, stem), std::back_inserter(arrays.tensors));
        } catch (const UnsupportedType& reason) {
            arrays.skipped.emplace_back(stem, reason.what());
        } catch (const Error& error) {
            fail("{}: {}", printable(name), error.what());
        }
    }
    return arrays;
}

} // namespace kdbg::importer
