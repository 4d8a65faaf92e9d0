// What replay --cpu says of two forms of one small kernel.

#include "core/base/files.h"
#include "tests/support/numpy.h"

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Each body computes %r from %v, which is the program's cell of x; %r is stored in a zeroed y.
class TwoForms {
public:
    TwoForms() { runNumpy("np.save('x', np.array([-1.7, 0.3, 2.6, 1e-40], 'f'))", m_folder.path()); }

    nlohmann::json second(const std::string& first, const std::string& other,
                          const char* option = "--stage=ttir") const {
        write("a.ttir", first);
        write("b.ttir", other);
        return runKdbg({"replay", "--cpu", "--json", "a.ttir", "b.ttir", "--grid=4", "--arg=x=x.npy", "--arg=y=zeros:4",
                        option},
                       {.folder = m_folder.path()})
            .json()["variants"][1];
    }

private:
    void write(const char* name, const std::string& body) const {
        writeFile(m_folder / name, fmt::format(R"(tt.func public @k(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>) {{
%id = tt.get_program_id x : i32
%from = tt.addptr %x, %id : !tt.ptr<f32>, i32
%to = tt.addptr %y, %id : !tt.ptr<f32>, i32
%zero = arith.constant 0.0 : f32
%big = arith.constant 12582912.0 : f32
%v = tt.load %from : !tt.ptr<f32>
{}
tt.store %to, %r : !tt.ptr<f32>
tt.return
}})",
                                               body));
    }

    TemporaryDirectory m_folder;
};

const char* const kCopy = "%r = arith.bitcast %v : f32 to f32";
const char* const kZero = "%r = arith.constant 0.0 : f32";

std::string assembly(const std::string& text) {
    return "%r = tt.elementwise_inline_asm \"" + text +
           R"(" {constraints = "=r,r,r", packed_element = 1 : i32, pure = true} %v, %big : f32, f32 -> f32)";
}

} // namespace

TEST_CASE("replay --cpu counts what is unknown or inexact in the first file too") {
    const TwoForms forms;
    const std::string unknown = "%r = \"new.op\"() : () -> f32";
    CHECK(forms.second(unknown, kZero)["matches"].is_null());
    CHECK(forms.second(unknown, kCopy)["matches"].is_null());

    const std::string lossy = R"(%square = arith.mulf %v, %v : f32
%hundred = arith.constant 100.0 : f32
%sum = arith.addf %square, %hundred : f32
%r = arith.subf %sum, %hundred : f32)";
    const std::string plain = "%r = arith.mulf %v, %v : f32";
    CHECK(forms.second(lossy, plain)["matches"] == true);
    CHECK(forms.second(plain, lossy)["matches"] == true);
}

TEST_CASE("replay --cpu compares a stored cell that equals the old one, and a subnormal that was only copied") {
    const TwoForms forms;
    CHECK(forms.second(kCopy, kZero, "--programs=0")["matches"] == false);
    CHECK(forms.second(kCopy, kZero, "--programs=3")["matches"] == false);
    CHECK(forms.second(kCopy, kCopy, "--programs=0")["outputs"][0]["cells"] == 1);
}

TEST_CASE("replay --cpu calls no wide difference a match where it has lost the bound") {
    const std::string scrambled = R"(%e = math.exp %v : f32
%bits = arith.bitcast %e : f32 to i32
%key = arith.constant 1398101333 : i32
%hidden = arith.xori %bits, %key : i32
%back = arith.xori %hidden, %key : i32
%same = arith.bitcast %back : i32 to f32
%r = arith.mulf %same, %factor : f32)";
    const auto times = [&](const char* factor) {
        return fmt::format("%factor = arith.constant {} : f32\n{}", factor, scrambled);
    };
    CHECK(TwoForms().second(times("1.0"), times("1.01"))["matches"] != true);
}

TEST_CASE("replay --cpu rounds in the direction that PTX asks for, and refuses a hidden register") {
    const TwoForms forms;
    const nlohmann::json floored =
        forms.second("%r = math.floor %v : f32", assembly("add.rm.f32 $0, $1, $2; sub.rn.f32 $0, $0, $2;"));
    CHECK(floored["identical"] == true);
    const nlohmann::json hidden =
        forms.second(kCopy, assembly("{ .reg .b32 t; mov.b32 t, $1; { .reg .b32 t; mov.b32 t, 0; } mov.b32 $0, t; }"));
    CHECK_THAT(hidden["causes"].dump(), ContainsSubstring("declares t again"));
    CHECK(forms.second(
              kCopy,
              assembly("{ .reg .b32 t; mov.b32 t, 0; } { .reg .b32 t; mov.b32 t, $1; mov.b32 $0, t; }"))["identical"] ==
          true);
}

TEST_CASE("replay --cpu names a failed assertion, and an exchange whose order is free") {
    const TwoForms forms;
    const nlohmann::json asserted = forms.second(
        kCopy, std::string("%ok = arith.cmpf ogt, %v, %zero : f32\ntt.assert %ok, \"positive\" : i1\n") + kCopy);
    CHECK(asserted["matches"].is_null());
    CHECK_THAT(asserted["causes"].dump(), ContainsSubstring("tt.assert on line 9 fails"));
    const std::string exchange = "%old = tt.atomic_rmw exch, acq_rel, gpu, %y, %v : (!tt.ptr<f32>, f32) -> f32\n";
    CHECK(forms.second(kCopy, exchange + kCopy)["matches"].is_null());
}

} // namespace kdbg::test
